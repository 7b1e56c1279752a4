"""Relays HTTP between two ports of this machine, and holds back the start of each answer.

Arguments: its own port, the server's, and the delay in milliseconds.
"""

from __future__ import annotations

import socket
import sys
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

OWN, BEHIND, DELAY = map(int, sys.argv[1:])


class Relay(BaseRequestHandler):
    def handle(self) -> None:
        self.is_asked = False
        with socket.create_connection(("127.0.0.1", BEHIND)) as server:
            for end in (server, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.ask, args=[server], daemon=True).start()
            with suppress(OSError):
                while data := server.recv(1 << 20):
                    if self.is_asked:
                        self.is_asked = False
                        time.sleep(DELAY / 1000)
                    self.request.sendall(data)

    def ask(self, server: socket.socket) -> None:
        with suppress(OSError):
            while data := self.request.recv(1 << 20):
                self.is_asked = True
                server.sendall(data)
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)


ThreadingTCPServer.daemon_threads = True
ThreadingTCPServer(("127.0.0.1", OWN), Relay).serve_forever()
