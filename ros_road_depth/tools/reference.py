"""The settings, written out for people. `make reference` renews the files from this."""

import json

from ros_road_depth.settings import Settings


def parameter_file() -> str:
    lines = ["# Every setting, at its default. Give a changed copy as params_file:=FILE.", "/**:", "  ros__parameters:"]
    section = ""
    for name, value, rule in Settings().entries():
        if not name.startswith(section + "."):
            section = name.partition(".")[0]
            lines.append(f"    {section}:")
        lines.append(f"      # {rule.description}" + f" ({rule.allowed})" * bool(rule.allowed))
        lines.append(f"      {name.partition('.')[2]}: {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def parameter_page() -> str:
    lines = [
        "# Parameters",
        "",
        "Give a setting as `--set section.name=value`, in a copy of `config/params.yaml`, or to a running node with",
        "`ros2 param set`. A bad value or a misspelt name is refused with the reason, and changes nothing.",
        "",
        "| Name | Default | Allowed | Meaning |",
        "|---|---|---|---|",
        *(
            f"| `{name}` | `{json.dumps(value)}` | {rule.allowed} | {rule.description} |"
            for name, value, rule in Settings().entries()
        ),
    ]
    return "\n".join(lines) + "\n"
