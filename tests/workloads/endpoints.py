"""Usage: endpoints.py PORT. A cheap URL, a costly one and a slow one; ends with its stdin."""

import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEXT = " ".join(str(i * 7919 % 10007) for i in range(20000)).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = zlib.compress(TEXT) if self.path.startswith("/costly") else b"ok"
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.path == "/slow":
            time.sleep(0.3)
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
