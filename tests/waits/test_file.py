"""Looking at real paths: local ones, and HTTP, SFTP and S3 servers on loopback."""

import getpass
import io
import os
import socketserver
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import boto3
import fsspec.config
import psutil
import pytest
from moto.server import ThreadedMotoServer

from batchdeck.home.paths import Home
from batchdeck.model.errors import InvalidInput
from batchdeck.model.waits import Look
from batchdeck.waits.file import EMPTY_FOLDER, look_at_path
from batchdeck.waits.listing import list_files
from support.postgres import free_port
from support.shell import past, schedule, wait_for
from support.ssh import new_key, sshd


@pytest.fixture
def look(tmp_path):
    return partial(look_at_path, tmp_path)


@pytest.fixture
def listed(tmp_path):
    """What a file trigger finds: the names, and the error."""

    def names_and_error(glob):
        listing = list_files(Home(tmp_path), glob)
        assert listing == list_files(Home(tmp_path), glob)
        return list(listing.files), listing.error

    return names_and_error


def write(path, text="rows"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("path", ["in[1]/a.csv", "in[1]", "in*/*.csv", "**/a.csv", "file://{}/in*/a.csv"])
def test_a_change_shows_however_the_path_is_spelled(look, tmp_path, path):
    path = path.format(tmp_path)
    assert look(path) == Look()
    write(tmp_path / "in[1]/a.csv")
    first = look(path)
    assert first.contents and first == look(path)
    assert (first.changed_at is None) == ("://" in path)
    write(tmp_path / "in[1]/a.csv", "more rows")
    assert look(path).contents != first.contents


@pytest.mark.parametrize("path", ["in", "i*", "file://{}/in"])
def test_a_folder_with_no_file_has_not_arrived(look, tmp_path, path):
    write(tmp_path / "in/part/.gitkeep")
    assert look(path.format(tmp_path)) == Look(finding=EMPTY_FOLDER)
    write(tmp_path / "in/part/_SUCCESS", "")
    assert look(path.format(tmp_path)).contents


def test_only_a_404_means_missing(look, listed, tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(403) if "private" in self.path else super().send_head()

    write(tmp_path / "a.csv")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert look(f"{url}/a.csv").contents and look(f"{url}/*.csv").contents
        assert look(f"{url}/b.csv?day=1") == look(f"{url}/gone/*.csv") == Look()
        for path in ("private.csv", "private/*.csv"):
            with pytest.raises(Exception, match="403"):
                look(f"{url}/{path}")
            assert "403" in listed(f"{url}/{path}")[1]
        assert listed(f"{url}/*.csv") == ([f"{url}/a.csv"], None)
        assert listed(f"{url}/a.csv?token=s3cr3tvalue") == ([f"{url}/a.csv?token=***"], None)
        assert listed(f"{url}/b.csv") == ([], None)
        server.shutdown()
    with pytest.raises(OSError, match="Cannot connect"):
        look(f"{url}/a.csv")


def test_a_streamed_file_is_compared_by_its_content(look):
    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            self.send_response(200)
            self.end_headers()
            return io.BytesIO(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url, body = f"http://127.0.0.1:{server.server_port}/a.csv", b"47 rows"
        first = look(url)
        assert first == look(url)
        body = b"200 rows"
        assert first != look(url)
        server.shutdown()


def test_a_dropped_sftp_session_reconnects_and_none_is_left_open(look, listed, tmp_path, monkeypatch):
    key = new_key(tmp_path / "key")
    monkeypatch.setitem(fsspec.config.conf, "sftp", {"key_filename": str(key), "look_for_keys": False})
    with sshd(tmp_path) as server:
        server.keys.write_text((tmp_path / "key.pub").read_text())
        url = f"sftp://{getpass.getuser()}@127.0.0.1:{server.port}{tmp_path}/in/*.csv"
        assert look(url) == Look()
        wait_for(lambda: not psutil.Process(server.pid).children())
        write(tmp_path / "in/a.csv")
        assert look(url).contents
        (tmp_path / "in/folder.csv").symlink_to(tmp_path)
        assert listed(url) == ([url.replace("*", "a")], None)
    with pytest.raises(OSError, match="Unable to connect"):
        look(url)


@pytest.mark.parametrize("user", ["ada", "ada@example.com"])
def test_a_secret_password_reaches_the_server_as_it_is(listed, monkeypatch, user):
    class RefusingFtp(socketserver.StreamRequestHandler):
        def handle(self):
            for reply in (b"220 Hello\r\n", b"331 Password?\r\n"):
                self.wfile.write(reply)
                heard.add(self.rfile.readline().decode().rstrip())
            self.wfile.write(b"530 No\r\n")

    heard = set()
    monkeypatch.setenv("PW", "a/b@c d!%41")
    with socketserver.TCPServer(("127.0.0.1", 0), RefusingFtp) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        _, error = listed(f"ftp://{user}:${{PW}}@127.0.0.1:{server.server_address[1]}/*.csv")
        server.shutdown()
    assert "530" in error
    assert heard == {f"USER {user}", "PASS a/b@c d!%41"}


@pytest.mark.parametrize("password", ["hunter/22", "hunter?22", "hunter#22"])
def test_a_password_that_breaks_its_url_is_not_quoted(look, password):
    with pytest.raises(InvalidInput, match="password holds") as refusal:
        look(f"ftp://ada:{password}@127.0.0.1:1/in.csv")
    assert "hunter" not in str(refusal.value)


def test_a_missing_bucket_is_an_error_and_a_missing_key_is_not(look, listed, monkeypatch):
    port = free_port()
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "EC2_METADATA_DISABLED": "true"}
    settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        for path in ("day/a.csv", "day/*.csv"):
            with pytest.raises(OSError, match="the bucket drop does not exist"):
                look(f"s3://drop/{path}")
        assert listed("s3://drop/day/*") == ([], "the bucket drop does not exist")
        bucket = boto3.resource("s3").create_bucket(Bucket="drop")
        assert look("s3://drop/day/a.csv") == look("s3://drop/day/*.csv") == Look()
        assert listed("s3://drop/day/*") == ([], None)
        bucket.put_object(Key="day/", Body=b"")
        assert look("s3://drop/day") == Look(finding=EMPTY_FOLDER)
        bucket.put_object(Key="day/a.csv", Body=b"rows")
        assert listed("s3://drop/**") == listed("s3://drop/day/*") == (["s3://drop/day/a.csv"], None)
        for path in ("day", "day/a.csv", "day/*.csv"):
            assert look(f"s3://drop/{path}").contents
            assert look(f"s3://drop/{path}") == look(f"s3://drop/{path}")
    finally:
        server.stop()


def test_until_idle_waits_for_a_file_to_settle_but_only_once(shell):
    shell.job("whole", schedule(), "wait_for: {path: whole, settle: 1s}", "run: 'true'")
    shell.job("growing", schedule(), "wait_for: {path: growing, settle: 1s}", "run: 'true'")
    shell.deploy()
    os.utime(shell.write("whole"), (2**32, 2**32))
    with shell.write("growing").open("a", buffering=1) as growing:
        engine = shell.start("serve", "--until-idle")
        wait_for(lambda: growing.write("row\n") and engine.poll() is not None)
    assert shell.statuses("job:whole") == ["success"]
    assert "still changing" in shell("why", f"growing@{past()}").stdout


def test_many_globs_share_one_listing_and_still_see_a_new_file(look, tmp_path, monkeypatch):
    write(tmp_path / "in/other.csv")
    os.utime(tmp_path / "in", (0, 0))
    listed = []
    list_folder = os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or list_folder(folder))
    monkeypatch.setattr(os, "scandir", None)
    assert {look(f"in/*_{hour}.[ct]sv") for hour in range(100)} == {Look()}
    assert len(listed) < 10
    monkeypatch.undo()
    write(tmp_path / "in/orders_7.tsv")
    assert look("in/*_7.[ct]sv").contents
