from localagent.request.vocabulary import paraphrase as gloss  # noqa: F401
