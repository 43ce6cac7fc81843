"""Authlib: with_authlib.py ISSUER SERVICE KEYED_ID KEY_FILE CONFIDENTIAL_ID SECRET

It prints each page for the user, reads the URL that the user was sent on to, and ends with `done`.
"""

import sys
from pathlib import Path

import requests
from authlib.common.security import generate_token
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata
from joserfc.jwk import ECKey

issuer, service, keyed, key_file, confidential, secret = sys.argv[1:]
server = AuthorizationServerMetadata(
    requests.get(f"{issuer}/.well-known/oauth-authorization-server").json()
)
server.validate()

for client_id, credential, method in [
    (confidential, secret, "client_secret_basic"),
    (confidential, secret, "client_secret_post"),
    # The first argument becomes the assertion's audience, which must be the issuer.
    (keyed, ECKey.import_key(Path(key_file).read_text()), PrivateKeyJWT(issuer, alg="ES256")),
]:
    session = OAuth2Session(
        client_id,
        credential,
        token_endpoint_auth_method=method,
        revocation_endpoint_auth_method=method,
        scope="calendar:read",
        redirect_uri="http://127.0.0.1:49999/callback",
        code_challenge_method="S256",
    )
    verifier, endpoint = generate_token(48), server["token_endpoint"]
    url, state = session.create_authorization_url(
        server["authorization_endpoint"], code_verifier=verifier
    )
    print(url)
    session.fetch_token(
        endpoint, authorization_response=input(), state=state, code_verifier=verifier
    )
    token = session.refresh_token(endpoint)
    assert "title" not in session.get(f"{service}/events").json()["items"][0]

    introspect = server["introspection_endpoint"], token["access_token"]
    assert session.introspect_token(*introspect).json()["sub"] == "u-alice"
    assert session.revoke_token(server["revocation_endpoint"], token["refresh_token"]).ok
    assert session.introspect_token(*introspect).json() == {"active": False}
    try:
        session.refresh_token(endpoint)
        raise AssertionError("a revoked refresh token worked")
    except OAuthError as error:
        assert error.error == "invalid_grant"
    session.scope = "holidays:read"
    assert session.fetch_token(endpoint, grant_type="client_credentials")["access_token"]
print("done")
