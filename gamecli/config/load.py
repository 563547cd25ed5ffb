"""Loading an experiment from a file, a bundled name or a dict, with any `--set` applied."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, overload

from gamecli.algorithms import Plugin, with_plugins
from gamecli.bundled import bundled_configs
from gamecli.commands import Command
from gamecli.config.assignments import apply_document_edits, read_assignments
from gamecli.config.building import build_experiment
from gamecli.config.experiment import (
    ChallengeExperiment,
    Experiment,
    RunExperiment,
    Simulation,
    VerifyExperiment,
)
from gamecli.config.request import Request
from gamecli.config.sources import Config, open_config, replace_arrays
from gamecli.config.unused import UnusedSettingFinder
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.errors import notice

# Changes to a config: the `KEY=VALUE` texts of `--set`, or the mapping of Python's `set=`.
Assignments: TypeAlias = Iterable[str] | Mapping[str, object]


@overload
def load(
    config: Config,
    command: Literal[Command.RUN],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> RunExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.VERIFY],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> VerifyExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.CHALLENGE],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> ChallengeExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> Simulation: ...
def load(
    config: Config,
    command: Command,
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> Experiment:
    """Read and validate a config, and return the experiment that `command` is to carry out.

    `assignments` change the config, and `plugins` add the user's own rules. `files` supplies the
    data arrays, in place of the files beside the config. Bad input raises `InputError`, and each
    setting that changes nothing gets a note.
    """
    name, document, files_beside_config = open_config(config)
    files = files or files_beside_config
    if isinstance(assignments, Mapping):
        assignments = replace_arrays(assignments, files)
    is_bundled = _is_bundled(document)
    all_assignments = read_assignments(assignments)
    document, remaining_assignments = apply_document_edits(document, all_assignments)
    with with_plugins(plugins) as registry:
        request = Request.read(command, document, remaining_assignments, registry)
        experiment = build_experiment(name, request, files)
        assigned_keys = [assignment.key for assignment in all_assignments]
        finder = UnusedSettingFinder(
            request, experiment.cells, experiment.starts, assigned_keys, is_bundled
        )
        for note in finder.notes():
            notice(note)
    plugin_rules = [rule.name for rule in registry.rules if rule.source]
    if plugin_rules and not experiment.plugins:
        notice(f"no rule of yours is in use; name one, as in --set algorithm={plugin_rules[0]}")
    return experiment


def _is_bundled(document: Entry) -> bool:
    """Return whether a config's document was read from one of the files that ship with gamecli."""
    return any(document.location.startswith(str(path)) for path in bundled_configs().values())
