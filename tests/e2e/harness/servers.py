"""Real servers, on loopback."""

import socket

from harness.sandbox import free_port, wait_for


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def await_port(process, port):
    wait_for(lambda: is_listening(port) or process.poll() is not None, f"port {port}")
    assert process.poll() is None, process.log()


class Redis:
    def __init__(self, box, **settings):
        self.box, self.port = box, free_port()
        self.process = box.start("redis-server", "--bind", "127.0.0.1", "--port", self.port,
                                 "--save", "", "--logfile", "redis.log", **settings)
        await_port(self.process, self.port)

    def client(self, program, *arguments):
        return self.box.run(program, "-h", "127.0.0.1", "-p", self.port, *arguments,
                            preload=None).output

    def ask(self, *command):
        return self.client("redis-cli", *command).strip()

    def load(self, requests):
        self.client("redis-benchmark", "-q", "-n", requests, "-r", 100000, "-P", 8,
                    "-t", "set,get,lpush,sadd,zadd,hset")

    def stop(self):
        self.ask("shutdown", "nosave")
        self.process.finish()
