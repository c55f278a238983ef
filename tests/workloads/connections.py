"""Usage: connections.py SCENE. Plays both ends of connections, one step at a time, and prints what
it has measured as JSON. `mark` leaves a block whose labels say what the thread was working for."""

import ctypes
import fcntl
import json
import os
import resource
import select
import socket
import subprocess
import sys
import threading
import time
from ctypes import c_char_p, c_long, c_void_p

MARK_BYTES = 1 << 20
SYS_READ, SYS_WRITE, SYS_CLOSE, SYS_ACCEPT4 = 0, 1, 3, 288
REPLY = b"HTTP/1.1 200 OK\r\n\r\n"

libc = ctypes.CDLL(None)
libc.fdopen.restype = libc.fdopendir.restype = c_void_p
listener = socket.create_server(("127.0.0.1", 0))
clients = []  # Kept open, so that no lower number comes free.
truth = {"port": listener.getsockname()[1]}


def mark(size):
    libc.malloc(c_long(size * MARK_BYTES))


def get(path):
    return b"GET %s HTTP/1.1\r\nHost: a\r\n\r\n" % path.encode()


def dial(to=listener):
    client = socket.socket(to.family)
    clients.append(client)
    client.connect(to.getsockname())
    if to.family != socket.AF_UNIX:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def connect(to=listener):
    return dial(to), to.accept()[0]


def hear(client, server, *pieces):
    for piece in pieces:
        client.sendall(piece)
        assert server.recv(len(piece), socket.MSG_WAITALL) == piece


def exchange(client, server, *pieces, reply=REPLY):
    hear(client, server, *pieces)
    hear(server, client, reply)


def calls():
    """A request that is not followed by a reply would swallow the next."""
    client = dial()
    fd = libc.syscall(SYS_ACCEPT4, listener.fileno(), None, None, 0)
    server, room = socket.socket(fileno=fd), ctypes.create_string_buffer(100)
    piece = (c_long * 2)(ctypes.addressof(room), 100)
    message = (c_long * 8)(0, 0, ctypes.addressof(piece), 1)
    source, (pipe_out, pipe_in) = os.open(__file__, os.O_RDONLY), os.pipe()
    reads = {
        "read": lambda: os.read(fd, 100),
        "readv": lambda: os.readv(fd, [bytearray(7), bytearray(0), bytearray(100)]),
        "recv": lambda: server.recv(100),
        "recvfrom": lambda: server.recvfrom(100),
        "recvmsg": lambda: server.recvmsg_into([bytearray(5), bytearray(100)]),
        "recvmmsg": lambda: libc.recvmmsg(fd, message, 1, 0, None),
        "read_chk": lambda: libc["__read_chk"](fd, room, 100, 100),
        "recv_chk": lambda: libc["__recv_chk"](fd, room, 98, 99, 0),
        "recvfrom_chk": lambda: libc["__recvfrom_chk"](fd, room, 98, 99, 0, None, None),
        "syscall": lambda: libc.syscall(SYS_READ, fd, room, 100),
        "peek": lambda: (server.recv(9, socket.MSG_PEEK), server.recv(100)),
        "splice": lambda: os.splice(fd, pipe_in, 100),
        "discard": lambda: libc.recv(fd, None, 100, socket.MSG_TRUNC),
    }
    writes = {
        "write": lambda: os.write(fd, b"x"),
        "writev": lambda: os.writev(fd, [b"", b"x"]),
        "send": lambda: server.send(b"x"),
        "sendto": lambda: libc.sendto(fd, b"x", 1, 0, None, 0),
        "sendmsg": lambda: server.sendmsg([b"x"]),
        "sendmmsg": lambda: libc.sendmmsg(fd, message, 1, 0),
        "sendfile": lambda: os.sendfile(fd, source, 0, 1),
        "splice": lambda: os.splice(pipe_out, fd, 1),
        "syscall": lambda: libc.syscall(SYS_WRITE, fd, b"x", 1),
    }
    for name, read in reads.items():
        client.sendall(get(f"/in/{name}"))
        read()
        hear(server, client, REPLY)
    for name, write in writes.items():
        hear(client, server, get(f"/out/{name}"))
        write()
        client.recv(100)
    exchange(client, server, get("/last"))
    truth.update(reads=list(reads), writes=list(writes))


def framing():
    client, server = connect()
    decoy = get("/secret")
    exchange(client, server, *(bytes([byte]) for byte in get("/split/12?secret")))
    post = b"POST %s HTTP/1.1\r\ncontent-LENGTH: %d\r\n\r\n"
    exchange(client, server, post % (b"/continue", len(decoy)),
             reply=b"HTTP/1.1 100 Continue\r\n\r\n")
    exchange(client, server, decoy)
    exchange(client, server, b"\r\n", post % (b"/answered-early", len(decoy)))
    hear(client, server, decoy)
    exchange(client, server, b"PUT /chunks HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
    hear(client, server, b"%x\r\n" % len(decoy), decoy, b"\r\n0\r\n\r\n")
    exchange(client, server, get("/first") + get("/second"))
    exchange(client, server, get("/upgrade"), reply=b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
    exchange(client, server, decoy)
    for opening in [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x16\x03\x01secret", b"PING"]:
        exchange(*connect(), opening)
    client, server = connect()
    hear(server, client, b"220 the server speaks first\r\n")
    exchange(client, server, b"GET /secret\r\n")


def descriptors():
    for name, copy in [("dup", libc.dup), ("fcntl", lambda fd: fcntl.fcntl(fd, fcntl.F_DUPFD)),
                       ("dup2", lambda fd: os.dup2(fd, truth["highest_fd"]))]:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        truth["highest_fd"] = min(limit, 1 << 20) - 1
        client, server = connect()
        hear(client, server, get(f"/{name}"))
        with socket.socket(fileno=copy(server.fileno())) as twin:
            hear(twin, client, REPLY)
            hear(client, server, get(f"/{name}"))
            server.close()
            hear(twin, client, REPLY)
            exchange(client, twin, get(f"/{name}"))

    with open("file", "wb") as file:
        file.write(get("/secret"))
    for name, close in [("close", os.close), ("syscall", lambda fd: libc.syscall(SYS_CLOSE, fd)),
                        ("fclose", lambda fd: libc.fclose(c_void_p(libc.fdopen(fd, b"r")))),
                        ("close_range", lambda fd: libc.close_range(fd, fd, 0))]:
        client, server = connect()
        exchange(client, server, get(f"/{name}"))
        fd = server.detach()
        close(fd)
        libc.fopen(b"file", b"r")  # Takes the same number, and passes no hook.
        assert os.read(fd, 100) == get("/secret")

    left, right = socket.socketpair()
    exchange(left, right, get("/secret"))
    client, server = connect()
    libc.closedir(c_void_p(libc.fdopendir(os.open(".", os.O_RDONLY))))
    socket.send_fds(left, [b"x"], [server.fileno()])
    with socket.socket(fileno=socket.recv_fds(right, 1, 1)[1][0]) as received:
        server.close()
        exchange(client, received, get("/received"))


def families():
    local = socket.create_server("app.sock", family=socket.AF_UNIX)
    listeners = [listener, local]
    try:
        listeners.append(socket.create_server(("::1", 0), family=socket.AF_INET6))
        truth["port6"] = listeners[-1].getsockname()[1]
    except OSError:
        pass
    used, unused = [[connect(each) for each in listeners] for _ in range(2)]
    for client, server in used:
        exchange(client, server, get("/before"))
    assert libc.libprof_command(b"set requests socket", None, 0) == 0
    for client, server in used + unused + [connect(each) for each in listeners]:
        exchange(client, server, get("/secret"), b"more")
        exchange(client, server, b"again")
    mark(1)
    assert libc.libprof_command(b"set requests off", None, 0) == 0
    mark(2)
    exchange(client, server, get("/off"))
    assert libc.libprof_command(b"set requests http", None, 0) == 0
    exchange(*used[0], get("/again"))


def elsewhere():
    client, server = connect()
    client.sendall(get("/fork"))
    if not os.fork():
        server.recv(100)
        server.send(REPLY)
        os._exit(0)
    os.wait()
    client.recv(100)
    hear(client, server, get("/thread"))
    thread = threading.Thread(target=lambda: (hear(server, client, REPLY), mark(1)))
    thread.start()
    thread.join()
    script = "import os\nwhile os.read(0, 100): os.write(1, b'x')"
    with subprocess.Popen([sys.executable, "-c", script], stdin=server, stdout=server):
        for _ in range(2):
            client.sendall(get("/exec"))
            client.recv(100)
        client.close()


def event_loop():
    (client_a, a), (client_b, b), idle = connect(), connect(), select.epoll()
    libc.libprof_scope_begin.restype = c_long
    libc.libprof_scope_begin.argtypes = [c_char_p, ctypes.c_uint]
    hear(client_a, a, get("/a"))
    mark(1)
    query = libc.libprof_scope_begin(b"query", 0)
    hear(client_b, b, get("/b"))
    mark(2)
    idle.poll(0.2)
    mark(4)
    hear(a, client_a, REPLY)
    mark(8)
    libc.libprof_scope_end(c_long(query))
    mark(16)
    hear(b, client_b, REPLY)
    mark(32)
    idle.poll(0.2)
    mark(64)


def durations():
    client, server = connect()
    for name in ["next", "closed", "left-open"]:
        client.sendall(get(f"/{name}"))
        times = [time.monotonic_ns(), server.recv(100) and time.monotonic_ns()]
        for _ in range(2):
            time.sleep(0.02)
            last_write = [time.monotonic_ns(), server.send(REPLY) and time.monotonic_ns()]
        truth[f"GET /{name}"] = [last_write[0] - times[1], last_write[1] - times[0]]
        time.sleep(0.05)
        if name == "closed":
            client, server = connect()
    return client, server


kept = globals()[sys.argv[1]]()
print(json.dumps(truth), flush=True)
os._exit(0)  # Closes nothing.
