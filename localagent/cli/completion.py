"""`localagent completion`."""

import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print the script that completes commands and flags in SHELL.

    \b
    bash  add to ~/.bashrc:  eval "$(localagent completion bash)"
    zsh   add to ~/.zshrc:   eval "$(localagent completion zsh)"
    fish  localagent completion fish > ~/.config/fish/completions/localagent.fish
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    root = click.get_current_context().find_root().command
    click.echo(completion(root, {}, "localagent", "_LOCALAGENT_COMPLETE").source())
