"""The tables in the bash and zsh completions, from prof's help.

Each value or operand gets a rule: a word that says how it is completed, then any keywords to offer.
An operand that may be repeated ends in three dots. Both shells know these:

    words    only the keywords              list     several of them, separated by commas
    files    files too                      folders  folders too
    target   running hosts, and files       pid      pid=, and then running hosts
    program  a command line                 control  a control command
"""

import re
import shlex

from prof_help import Command, Option, Setting

RULES = {"FILE": "files", "PATH": "files", "PROFILE": "files", "DIR": "folders",
         "TARGET": "target", "CMD": "program", "COMMAND": "control"}


def keywords(text: str) -> list[str]:
    """Of "now, manual or a time such as 30s", now and manual."""
    choices = re.split(r"[,;] (?:or )?| or ", text.partition(" (")[0])
    return [choice for choice in choices if re.fullmatch(r"[a-z]+", choice)]


def value_rule(value: str, meaning: str, kinds: list[str]) -> str:
    if value == "KIND":
        return " ".join(["words", *kinds])
    if value == "KIND,...":
        return " ".join(["list", *kinds, "all"])
    if value in ("FORMAT", "LABEL"):
        return " ".join(["words", *keywords(meaning.rpartition("such as ")[2])])
    return RULES.get(value.removesuffix("..."), "words")


def setting_rule(setting: Setting, kinds: list[str]) -> str:
    if setting.allowed.startswith("kinds"):
        return value_rule("KIND,...", "", kinds)
    how = ("folders" if "a folder" in setting.allowed else
           "files" if re.search("a (file|path)", setting.allowed) else "words")
    return " ".join([how, *keywords(setting.allowed)])


def control_rule(usage: str, kinds: list[str], settings: list[Setting]) -> str:
    """For a word after the verb of "start [KIND,...] [TIME] [name=NAME]"."""
    if "KIND,..." in usage:
        return value_rule("KIND,...", "", kinds)
    if "SETTING" in usage:
        return " ".join(["words", *(setting.name for setting in settings)])
    return " ".join(["pid" if "pid=PID" in usage else "words", *re.findall(r"\[([a-z]+)\]", usage)])


def case(arms: dict[str, list[str]]) -> str:
    """The arms of a case statement, in both shells' syntax, that set the array `reply`."""
    return "\n".join(f"    {shlex.quote(key)}) reply=({' '.join(map(shlex.quote, words))}) ;;"
                     for key, words in arms.items())


def zsh_option(option: Option, rule: str) -> str:
    meaning = re.sub(r"([][\\:])", r"\\\1", re.split(r"[;.] ", option.meaning)[0])
    described = f"[{meaning}]" if meaning else ""
    if not option.value:
        return option.flag + described
    flag = option.flag + ("=" if option.flag.startswith("--") else "")
    return f"*{flag}{described}:{option.value.lower()}:{{_prof_by_rule {rule}}}"


def parts(commands: dict[str, Command]) -> dict[str, str]:
    every_kind = commands["fetch"].kinds()
    settings = commands["run"].settings()
    verbs = {row.term.split()[0]: row for row in commands["ctl"].rows_under("Commands")}
    fixed = commands["ctl"].fixed_settings()
    changeable = [each for each in settings if each.name not in fixed]
    rules = {f"set {each.name}": setting_rule(each, every_kind) for each in changeable}
    rules |= {f"verb {verb}":
              control_rule(row.term, every_kind, changeable if verb == "set" else settings)
              for verb, row in verbs.items()}
    flags, specifications, operands = {}, {}, {}
    for name, command in commands.items():
        kinds = command.kinds()
        options = [(each, value_rule(each.value, each.meaning, kinds))
                   for each in command.options()]
        options += [(Option(each.flag, "VALUE", each.meaning), setting_rule(each, every_kind))
                    for each in command.settings()]
        rules |= {f"option {name} {each.flag}": rule for each, rule in options if each.value}
        flags[name] = [each.flag for each, _ in options]
        specifications[name] = [zsh_option(*each) for each in options]
        if name == "fetch":
            kinds.append("binary")
        operands[name] = [value_rule(each, "", kinds) + ("..." if each.endswith("...") else "")
                          for each in command.operands()]
    in_control = {key: rule for key, rule in rules.items() if not key.startswith("option ")}
    return {
        "NAMES": " ".join(commands),
        "VERBS": " ".join(verbs),
        "FLAGS": case(flags),
        "OPERANDS": case({name: each for name, each in operands.items() if each}),
        "RULES": case({key: rule.split() for key, rule in rules.items()}),
        "CONTROL_RULES": case({key: rule.split() for key, rule in in_control.items()}),
        "SPECIFICATIONS": case(specifications),
        "DESCRIBED_NAMES": shlex.join(f"{name}:{each.summary}" for name, each in commands.items()),
        "DESCRIBED_VERBS": shlex.join(f"{verb}:{row.lines[0]}" for verb, row in verbs.items()),
    }
