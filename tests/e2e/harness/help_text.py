"""What prof's help names, found more crudely than the build finds it, to check the build's way."""

import re


def subcommands(prof):
    return re.findall(r"^  (\w+)", prof("--help").stdout, re.MULTILINE)


def flags(prof, command):
    """Those in the usage, and those that begin a row."""
    usage, _, rest = prof(command, "--help").stdout.partition("\n\n")
    heads = [row.split("  ")[0] for row in re.findall(r"^  (-.*)", rest, re.MULTILINE)]
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join([usage, *heads])))


def kinds(prof):
    """From the complaint about an unknown one, which the table of kinds makes."""
    complaint = prof("run", "--profiles", "xxxxxxxx", "--", "true", check=False).stderr
    return set(re.search(r"the kinds are (\S+)", complaint)[1].split(","))


def settings(box, host):
    return set(re.findall(r"^(\w+)", box.prof("ctl", host.pid, "get").output, re.MULTILINE))


def verbs(box, host):
    return set(re.findall(r"^ *([a-z]+)", box.prof("ctl", host.pid, "help").output, re.MULTILINE))
