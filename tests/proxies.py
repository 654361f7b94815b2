"""What stands between Ridgeline and its clients or its services, each on loopback alone."""

import http.client
import http.server
import os
import shutil
import signal
import threading
from contextlib import closing, contextmanager

from tests.servers import Process
from tests.services import listens, program


class PgBouncer(Process):
    """In transaction mode, with fewer connections to PostgreSQL than its clients have to it."""

    def __init__(self, postgres):
        self._pgbouncer = program("pgbouncer", "/usr/sbin")
        super().__init__()
        self._postgres = postgres
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=test\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_round_robin = 1\n"
        )

    def start(self):
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PgBouncer refuses to run as root
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        self.launch([self._pgbouncer, "pgbouncer.ini"], **options)
        self.wait_until(lambda: listens(self.port))

    def new_database(self):
        """The URL of an empty database, by way of PgBouncer."""
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")

    @contextmanager
    def frozen(self):
        """Meanwhile the system still accepts connections and bytes, but nothing answers."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Resolver(Process):
    """dnsmasq, which knows one name and asks no other server."""

    def __init__(self, name, address):
        self._dnsmasq = program("dnsmasq", "/usr/sbin")
        super().__init__()
        self._name, self._address = name, address

    def start(self):
        alone = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
        place = ["--bind-interfaces", "--listen-address=127.0.0.1", f"--port={self.port}"]
        self.launch([self._dnsmasq, *alone, *place, f"--host-record={self._name},{self._address}"])
        self.wait_until(lambda: listens(self.port))

    def point_at(self, address):
        self.stop()
        self._address = address
        self.start()


class Nginx(Process):
    """`site` is a file of conf.d, whose `listen 80` becomes a free port on loopback."""

    def __init__(self, site):
        self._nginx = program("nginx", "/usr/sbin")
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        assert "listen 80;" in site
        site = site.replace("listen 80;", f"listen 127.0.0.1:{self.port};")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr;\n"
            f"events {{}}\nhttp {{\naccess_log off;\n{folders}{site}\n}}\n"
        )

    def start(self):
        self.launch([self._nginx, "-e", "stderr", "-p", self.folder, "-c", "nginx.conf"])
        self.wait_until(lambda: listens(self.port))


class FaultyS3(http.server.ThreadingHTTPServer):
    """Passes reads on to an S3 server. After `sound_reads` of them, each meets the `fault`.

    A fault is a status, "drop" for no answer, or "cut" for half of one.
    """

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _FaultyHandler)
        self.s3_port, self.fault, self.sound_reads, self.reads = s3.port, None, 0, 0
        endpoint = f"http://127.0.0.1:{self.server_port}"
        self.env = s3.env | {"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _FaultyHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.reads += 1
        fault = self.server.fault if self.server.reads > self.server.sound_reads else None
        if isinstance(fault, int):
            self.send_error(fault)
        elif fault != "drop":
            with closing(http.client.HTTPConnection("127.0.0.1", self.server.s3_port)) as s3:
                s3.request(self.command, self.path, headers=dict(self.headers))
                answer = s3.getresponse()
                body = answer.read()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
