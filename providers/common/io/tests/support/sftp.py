"""An SFTP server in this process, and the backend on it."""

import asyncio
import json
import threading
import uuid

import asyncssh

from support.backend import Folder
from support.processes import LOOPBACK

_LOGIN = ("airflow", "test-password")

# The client says goodbye at exit, when pytest has closed the stream that logs go to.
asyncssh.set_log_level("WARNING")


class _OneUser(asyncssh.SSHServer):
    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == _LOGIN


class SFTPServer:
    """Serves ``root`` as ``/``."""

    def __init__(self, root):
        self.root = root
        # A process keeps one client for each connection id, which would outlive this server.
        self.conn_id = f"sftp_{uuid.uuid4().hex}"
        self._clients = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._listener = self._loop.run_until_complete(self._listen())
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result(timeout=30)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def connection(self):
        address = {"host": LOOPBACK, "port": self._listener.get_port()}
        login = dict(zip(("login", "password"), _LOGIN, strict=True))
        return json.dumps({"conn_type": "sftp", **address, **login, "extra": {"no_host_key_check": "true"}})

    async def _close(self):
        self._listener.close()
        for client in self._clients:
            client.close()
            await client.wait_closed()

    async def _listen(self):
        return await asyncssh.listen(
            LOOPBACK,
            0,
            server_factory=_OneUser,
            acceptor=self._clients.append,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(self.root)),
        )


class OnSFTP(Folder):
    """The files are looked at on the server's own disk."""

    def __init__(self, server, folder, monkeypatch):
        super().__init__(server.root / folder, monkeypatch)
        self._on_disk = f"file://{server.root}"
        self.base = f"sftp://{server.conn_id}@/{folder}"
        monkeypatch.setenv(f"AIRFLOW_CONN_{server.conn_id.upper()}", server.connection())
        # The client would offer the keys of whoever runs the tests.
        monkeypatch.setenv("HOME", str(server.root))
        monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)

    def files(self):
        return [url.replace(self._on_disk, "sftp://") for url in super().files()]

    def read(self, url):
        return super().read(url.replace("sftp://", self._on_disk))

    def write(self, url, data):
        super().write(url.replace("sftp://", self._on_disk), data)

    def remove(self, url):
        super().remove(url.replace("sftp://", self._on_disk))
