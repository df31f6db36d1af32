"""A real sshd on loopback, with its own keys and settings. Neither it nor its clients read /etc/ssh or ~/.ssh."""
import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import time

import pytest

from .tools import HANG_SECONDS, environment, need, tool

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host_key"
AuthorizedKeysFile "{folder}/user_key.pub"
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
DisableForwarding yes
AcceptEnv TEST_HOST
SetEnv "HOME={folder}" "PATH={path}"
"""

CLIENT = """\
Host {name}
    Port {port}
    SetEnv TEST_HOST={name}
"""

EVERY_CLIENT = """\
Host *
    HostName 127.0.0.1
    HostKeyAlias test
    User {user}
    IdentityFile "{folder}/user_key"
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile "{folder}/known_hosts"
    GlobalKnownHostsFile none
    UpdateHostKeys no
    BatchMode yes
    KexAlgorithms curve25519-sha256
"""


def owned_port(listens=False):
    """A socket that refuses connections, or that lets them in and never answers."""
    held = socket.socket()
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    if listens:
        held.listen()
    return held


def _sshd_command():
    sshd = shutil.which("sshd", path="/usr/sbin") or need("sshd")
    if os.geteuid() or os.path.isdir("/run/sshd"):
        return [sshd]
    # Root's sshd needs this folder, which only the system's service makes. It gets one that nobody else sees.
    if subprocess.run([need("unshare"), "--mount", "true"], capture_output=True).returncode:
        pytest.skip("as root, sshd needs /run/sshd or a mount namespace")
    script = 'mount -n -t tmpfs none /run; mkdir -m 755 /run/sshd; exec "$@"'
    return ["unshare", "--mount", "sh", "-ec", script, "-", sshd]


@contextlib.contextmanager
def running_sshd(folder, path):
    """Gives its port. Commands get `folder` as their home, `path` as PATH, and the host's name as TEST_HOST."""
    for key in "host_key", "user_key":
        tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    (folder / "known_hosts").write_text("test " + (folder / "host_key.pub").read_text())
    log = folder / "sshd.log"
    log.touch()
    with owned_port() as held:  # sshd can share it, as nothing listens there
        port = held.getsockname()[1]
        (folder / "sshd_config").write_text(SERVER.format(port=port, folder=folder, path=path))
        with subprocess.Popen([*_sshd_command(), "-D", "-f", folder / "sshd_config", "-E", log], env=environment(),
                              stdin=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + HANG_SECONDS
                while "Server listening" not in log.read_text():
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.02)
                yield port
            finally:
                server.terminate()


def write_ssh_config(folder, ports):
    """Settings for `ssh -F`, in which each name leads to its port on loopback."""
    hosts = "".join(CLIENT.format(name=name, port=port) for name, port in ports.items())
    user = pwd.getpwuid(os.geteuid()).pw_name
    (folder / "ssh_config").write_text(hosts + EVERY_CLIENT.format(folder=folder, user=user))
    return folder / "ssh_config"
