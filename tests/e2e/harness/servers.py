"""Real servers, on loopback."""

import contextlib
import socket

from harness.sandbox import free_port, wait_for


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def await_port(process, port):
    wait_for(lambda: is_listening(port) or process.poll() is not None, f"port {port}")
    assert process.poll() is None, process.log()


class Redis:
    def __init__(self, box, *arguments, **settings):
        self.box, self.port = box, free_port()
        self.process = box.start("redis-server", "--bind", "127.0.0.1", "--port", self.port,
                                 "--save", "", "--logfile", "redis.log", *arguments, **settings)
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


class Memcached:
    WORKERS = 3

    def __init__(self, box, **settings):
        self.port = free_port()
        self.process = box.start("memcached", "-l", "127.0.0.1", "-p", self.port, "-U", 0,
                                 "-t", self.WORKERS, **settings)
        await_port(self.process, self.port)

    def load(self, batches):
        """A thousand keys in each batch, through each worker."""
        with contextlib.ExitStack() as stack:
            connections = [
                stack.enter_context(socket.create_connection(("127.0.0.1", self.port), 60))
                for _ in range(self.WORKERS)]
            replies = [stack.enter_context(connection.makefile("rb")) for connection in connections]
            for batch in range(batches):
                orders = b"".join(b"set k%d.%d 0 0 5 noreply\r\nhello\r\n" % (batch, i)
                                  for i in range(1000))
                for connection in connections:
                    connection.sendall(orders + b"get k%d.7\r\n" % batch)
                for reply in replies:
                    assert [reply.readline() for _ in range(3)][1:] == [b"hello\r\n", b"END\r\n"]

    def stop(self):
        self.process.terminate()
        self.process.finish()
