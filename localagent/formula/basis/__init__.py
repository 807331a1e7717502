"""A formula sees today's prices and volumes as traded, and earlier ones on today's basis."""

from localagent.formula.basis.replay import Host
from localagent.formula.basis.rewrite import Basis

__all__ = ["Basis", "Host"]
