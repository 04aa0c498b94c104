"""Follows the README, the tutorial and the how-tos, and checks that what they promise happens."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from docs.pages import Page, command_of, options_of, words_of

from support.dbt import NO_TRACKING, copy_project, dbt_program
from support.shell import gate_words, wait_for


class Reader:
    """Types a page's blocks in order, and says yes to every plan."""

    def __init__(self, shell, name, replacing=None):
        self.shell, self.replacing = shell, replacing or {}
        self.gate = []  # the words of the line that `user add` printed
        self.unread = [block for block in Page(name).blocks if block.language in ("sh", "yaml")]

    def follow(self, heading, blocks=None):
        """Returns what was printed."""
        chosen = [block for block in self.unread if block.heading == heading][:blocks]
        assert chosen, f"nothing is left to type under {heading}"
        printed = ""
        for block in chosen:
            self.unread.remove(block)
            if block.language == "yaml":
                self._save(block)
            else:
                printed += "".join(map(self.type, block.lines))
        return printed

    def type(self, line):
        for written, meant in self.replacing.items():
            line = line.replace(written, meant)
        if line.startswith("cd "):
            self.shell.path = (self.shell.path / line[3:]).resolve()
            return ""
        if line.startswith("ssh batch@"):
            return self.shell(*self.gate, env={"SSH_ORIGINAL_COMMAND": line.split(" ", 2)[2]}).stdout
        if line.startswith("ssh -t") or (words := words_of(line)) == []:
            return ""  # the dashboard has tests of its own
        if words is None:
            return subprocess.check_output(line, shell=True, cwd=self.shell.path, text=True)
        printed = self.shell(*words, *["-y"] * ("-y" in options_of(command_of(words)[0]))).stdout
        if words[:2] == ["user", "add"]:
            self.gate = gate_words(printed)
        return printed

    def left_out(self):
        return {block.heading for block in self.unread}

    def _save(self, block):
        text = block.text
        if block.file == "batchdeck.yaml":  # these blocks show only the keys to add
            before = yaml.load("\n".join(self.shell.read(block.file)), yaml.BaseLoader)
            text = yaml.dump(before | yaml.load(text, yaml.BaseLoader))
        self.shell.write(block.file, text)


def status_of(shell, ref):
    return shell.json("show", ref)["status"]


def test_readme(shop):
    reader = Reader(shop, "README.md")
    find, read, fix, rerun, see = (row[2] for row in Page("README.md").table("Step"))
    no_engine, _header, worst, *_ = reader.type(find).splitlines()
    assert no_engine.startswith("No engine")
    assert worst.startswith("load_orders@")
    assert reader.type(read).endswith("orders.csv line 88: amount is empty\n")
    before = reader.type(see)
    reader.type(fix)
    reader.type(rerun)
    shop.drain()
    assert reader.type(see) != before
    assert {one["cause"]["job"] for one in shop.json("triage")} == {"publish_prices", "stock_levels"}


def test_tutorial(terminal):
    reader = Reader(terminal, "docs/tutorial.md")
    for heading in ("Make a home", "Write a job", "Add a job that needs it"):
        reader.follow(heading)
    statuses = [line.split()[1] for line in reader.follow("Run the engine").splitlines()[1:]]
    assert sorted(statuses) == ["failed", "failed", "waiting", "waiting"]
    assert "loans.txt" in reader.follow("Find out why")
    assert reader.follow("Repair it").count("had 3 loans") == 2
    assert reader.left_out() == {"Keep it running"}


def test_runbook(shop):
    reader = Reader(shop, "docs/how-to/runbook.md")
    engine = shop.serve()
    assert "load_orders" in reader.follow("Start here")
    engine.terminate()
    engine.wait()

    reader.type("sed -i '88s/,,/,57.69,/' incoming/orders.csv")
    assert "line 88" in reader.follow("Who else is affected")
    assert "Last success" in reader.follow("It worked yesterday")
    assert "amount is empty" in reader.follow("A load failed")
    shop.drain()
    assert status_of(shop, "revenue_report@last") == "success"

    reader.follow("Three days of data were corrected", blocks=2)
    shop.drain()
    assert "top_customers" in reader.follow("Three days of data were corrected")
    shop.drain()
    assert shop.statuses("is:stale") == []

    reader.type("mv incoming/products.csv .")
    reader.follow("A file is late")
    shop.drain()
    assert shop.json("show", "load_products@last")["waiting_for"] == "file"
    reader.type("mv products.csv incoming")

    reader.follow("A maintenance window", blocks=2)
    assert shop.json("show", "load_products@last")["waiting_for"] == "engine_paused"
    reader.follow("A maintenance window")

    reader.type("sed -i 's/select id/selekt id/' jobs/reporting/top_customers.yaml")
    reader.type("batchdeck deploy")
    reader.type("batchdeck rerun top_customers@last")
    shop.drain()
    culprit = shop.json("deploys")[0]["id"]
    reader.replacing = {f"{words}2": f"{words}{culprit}" for words in ("deploys ", "--revert ", "deploy:")}
    assert f"batchdeck rerun --where deploy:{culprit}" in reader.follow("A bad deploy")
    shop.drain()
    assert [run["status"] for run in shop.json("show", "top_customers@last")["runs"]][-2:] == [
        "failed",
        "success",
    ]

    reader.type("batchdeck job pause top_customers")
    reader.follow("A wrong action")
    assert "top_customers" not in shop("jobs", "state:paused").stdout

    shop.job("web_hits", 'schedule: "0 */6 * * *"', "run: echo $BATCHDECK_KIND >> hits")
    reader.type("batchdeck deploy --since -2d")
    reader.replacing = {"web_clicks": "web_hits"}  # a job that has overdue slots
    reader.follow("The engine was down all weekend", blocks=1)
    shop.drain()
    assert shop.read("hits") == ["scheduled"]
    reader.follow("The engine was down all weekend")
    assert shop.statuses("job:web_hits kind:backfill") == ["waiting"] * 8

    assert "filled in the missing amount" in reader.follow("Hand over")
    assert not reader.left_out()


def test_backfills(shop):
    reader = Reader(shop, "docs/how-to/backfills.md")
    reader.follow("Try a job")
    reader.follow("Fill a period")
    assert "pending" in reader.follow("Do it later")
    reader.follow("Do it regularly")
    shop.drain()
    assert {one["name"]: one["status"] for one in shop.json("backfill", "list")}["rates-fix"] == "success"
    assert not reader.left_out()


@pytest.fixture
def webhook():
    """Its address, and the titles that it has received."""
    titles = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            titles.append("ping")
            self._answer()

        def do_POST(self):
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self._answer()

        def _answer(self):
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", titles
        server.shutdown()


def test_alerts(shop, webhook):
    address, titles = webhook
    reader = Reader(shop, "docs/how-to/alerts.md", {"hooks.example.com": address})
    reader.follow("Add a channel")
    assert len(titles) == 1
    reader.follow("Add rules")
    assert "finance" in reader.follow("Promise a time")
    assert "load_orders" in reader.follow("Write the handover")

    (serve,) = (block.text for block in reader.unread if block.heading == "Watch the engine itself")
    shop.start(
        *words_of(
            serve.strip().replace("9464", "0").replace("https://checks.example.com", f"http://{address}")
        )
    )
    for word in ("ping", "finance", "stock_levels"):
        wait_for(lambda word=word: any(word in title for title in titles))
    assert "stock_levels" in reader.follow("When a message does not arrive")
    assert reader.left_out() == {"Watch the engine itself"}


def test_deployment(shop):
    reader = Reader(shop, "docs/how-to/deployment.md")
    shop.write("night-shift.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43 + "\n")
    printed = reader.follow("Let people in")
    assert 'restrict,pty,command="' in printed
    assert "night-shift" in {entry["user"] for entry in shop.json("audit", "load_orders")}
    reader.follow("Back up and restore")
    assert "load_orders" in reader.follow("Before you resume")
    assert shop.path.name == "restored"
    assert reader.left_out() == {"Install", "Run it as a service", "Upgrade"}  # these need root and systemd


def test_events(terminal):
    reader = Reader(terminal, "docs/how-to/events.md")
    assert "is a repeat" in reader.follow("When another system says so")
    reader.follow("When a file arrives")
    assert reader.follow("When other jobs have succeeded").endswith("batch 17 at 1.08\n")
    printed = reader.follow("When nothing happens")
    assert all(words in printed for words in ("a new success of", "key batch-17", "drop/monday.csv"))
    assert terminal.statuses("kind:triggered") == ["success"] * 3
    assert not reader.left_out()


def test_dbt(terminal):
    terminal.env |= NO_TRACKING | {"PATH": f"{os.path.dirname(dbt_program())}:{terminal.env['PATH']}"}
    terminal.write("batchdeck.yaml", f"pass_env: [{', '.join(NO_TRACKING)}]")
    project = copy_project(terminal.path / "analytics")
    reader = Reader(terminal, "docs/how-to/dbt.md")

    def parts():
        return {node["item"]: node for node in terminal.json("show", "warehouse@last")["nodes"][1:]}

    reader.follow("Write the job")
    assert 'Referenced column "nmae" not found' in reader.follow("Find the model that failed")
    before = parts()
    assert before["customer_history"]["status"] == "upstream_failed"
    assert before["no_free_orders"]["error"].startswith("warning: ")

    shutil.rmtree(project / "target")
    reader.follow("Build only what is left")
    assert status_of(terminal, "warehouse@last") == "success"
    built = {key for key, part in parts().items() if part != before[key]}
    assert built == {"customers", "customer_history", "orders_have_customers"}
    day = terminal.json("show", "warehouse@last")["biz_date"]
    assert json.loads((project / "target/run_results.json").read_text())["args"]["vars"] == {"day": day}

    reader.follow("Start a job when one model is ready")
    terminal("check")
    assert not reader.left_out()
