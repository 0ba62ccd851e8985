"""An OpenID Connect provider on loopback. It signs with PyJWT, so that Authlib is not checked against itself."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.servers.tls import serve_tls

CLIENT_ID, CLIENT_SECRET = "urn:sealboard", "a+b/c= %41:\N{LATIN SMALL LETTER E WITH ACUTE}"
RSA_KEY = rsa.generate_private_key(65537, 2048)


class Provider(ThreadingHTTPServer):
    """Signs in whoever `claims` describes. Its attributes are the ways in which real providers differ."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.issuer = f"{'https' if certificate else 'http'}://localhost:{self.server_port}"
        self.claims, self.userinfo, self.codes = {"sub": "u1"}, {}, {}
        self.key, self.algorithm, self.header = RSA_KEY, "RS256", {"kid": "one"}
        self.signing_key = None  # another than the published one
        self.auth_method, self.auth_methods = "client_secret_basic", ["client_secret_basic", "client_secret_post"]
        self.redirect_uri = "http://testserver/sign-in/oidc/callback"
        self.answers = {}  # by path, a status and a body in place of the right ones
        if certificate:
            serve_tls(self, certificate)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        return {"issuer": self.url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}

    def authorize(self, url):
        """Where the browser is sent back to."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert (asked["client_id"], asked["redirect_uri"]) == (CLIENT_ID, self.redirect_uri)
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        code = secrets.token_hex()
        self.codes[code] = asked
        return f"{self.redirect_uri}?{urlencode({'code': code, 'state': asked['state']})}"

    def discovery(self):
        return 200, {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["RS256", self.algorithm],
            "token_endpoint_auth_methods_supported": self.auth_methods,
        }

    def keys(self):
        """A key's `alg` is optional, and Microsoft Entra leaves it out."""
        algorithm = jwt.get_algorithm_by_name("RS256" if self.key is RSA_KEY else self.algorithm)
        return 200, {"keys": [algorithm.to_jwk(self.key.public_key(), as_dict=True) | self.header]}

    def token(self, form, authorization):
        """RFC 6749, 2.3.1: one way of authenticating only, and Basic's two parts are form-encoded."""
        if authorization and form.keys() & {"client_id", "client_secret"}:
            return 400, {"error": "invalid_request"}
        if authorization:
            parts = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":", 1)
            sent = ("client_secret_basic", *map(unquote_plus, parts))
        else:
            sent = ("client_secret_post", form.get("client_id"), form.get("client_secret"))
        if sent != (self.auth_method, CLIENT_ID, CLIENT_SECRET):
            return 401, {"error": "invalid_client"}
        asked = self.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge.decode(), form["redirect_uri"]):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        key = None if self.algorithm == "none" else self.signing_key or self.key
        signed = jwt.encode(claims | self.claims, key, self.algorithm, self.header)
        return 200, {"access_token": "access", "token_type": "Bearer", "id_token": signed}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, authorization = self.server, self.headers.get("Authorization")
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        routes = {
            "/.well-known/openid-configuration": provider.discovery,
            "/keys": provider.keys,
            "/token": lambda: provider.token(form, authorization),
            "/userinfo": lambda: (
                (200, {"sub": provider.claims["sub"]} | provider.userinfo)
                if authorization == "Bearer access"
                else (401, {})
            ),
        }
        status, body = provider.answers.get(self.path) or routes[self.path]()
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
