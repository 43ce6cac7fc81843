"""An SMTP server that prints `ready`, and then each message as JSON: smtp_server.py PORT"""

import email.policy
import json
import sys
import threading

from aiosmtpd.controller import Controller


class Printer:
    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        seen = {"subject": message["subject"], "text": message.get_content()}
        print(json.dumps({"to": envelope.rcpt_tos, **seen}))
        return "250 OK"


Controller(Printer(), hostname="127.0.0.1", port=int(sys.argv[1]), server_hostname="test").start()
print("ready")
threading.Event().wait()
