"""Prints when the user is busy: python agent.py SERVICE_URL"""

import json
import subprocess
import sys

service = sys.argv[1]


def hallpass(*args: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["hallpass", *args], stdout=subprocess.PIPE, check=False)


answer = hallpass("call", "GET", f"{service}/events")
if answer.returncode in (3, 4):  # not signed in, or the grant has expired
    hallpass("login", service, "--scope", "calendar:read", "--dpop").check_returncode()
    answer = hallpass("call", "GET", f"{service}/events")
answer.check_returncode()
for event in json.loads(answer.stdout)["items"]:
    print(event["start"], event.get("title", "(title withheld)"))
