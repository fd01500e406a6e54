"""Imported once by the fork server, so that each worker forked from it starts with the solvers loaded."""

from importlib import import_module

from proofcheck.workspace.worker_process import import_solvers, use_one_thread

use_one_thread()
import_solvers()
import_module("proofcheck.workspace.documents")
import_module("proofcheck.workspace.scheduler")
