from localagent.runs.holdout_reuse import reuse_warnings as earlier_looks

__all__ = ["earlier_looks"]
