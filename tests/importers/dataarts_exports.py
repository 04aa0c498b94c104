"""Builds DataArts exports."""

import json
import zipfile

YESTERDAY = '#{Job.getYesterday("yyyy-MM-dd")}'


def pairs(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def node(name, kind="Dummy", properties=None, **fields):
    return {"name": name, "type": kind, "preNodeName": {}, "properties": pairs(**properties or {}), **fields}


def job(name, *nodes, cron=None, **fields):
    schedule = {
        "type": "CRON",
        "cron": {"expression": "0 0 2 * * ?", "expressionTimeZone": "GMT+8", **(cron or {})},
    }
    return {"name": name, "nodes": list(nodes) or [node("n")], "schedule": schedule, **fields}


def write_export(folder, *jobs, **scripts):
    """Writes a .zip. A job may be raw text, and a script its content or all of its fields."""
    path = folder / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for number, fields in enumerate(jobs):
            archive.writestr(f"jobs/{number}.job", fields if isinstance(fields, str) else json.dumps(fields))
        for name, script in scripts.items():
            fields = {"content": script} if isinstance(script, str) else script
            archive.writestr(f"scripts/{name}.script", json.dumps({"name": name, **fields}))
    return path
