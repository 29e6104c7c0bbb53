"""Tells something outside that a run went well, so that it can notice when none does."""

from datetime import timedelta

from inspector.delivery.channels import within

TIMEOUT = timedelta(seconds=20)


def beat(url: str) -> str | None:
    """Calls the address, and returns what went wrong, if anything."""
    import requests

    def call() -> str | None:
        try:
            # A redirect leads to an address that the config does not name.
            with requests.get(url, timeout=2 * TIMEOUT.total_seconds(), allow_redirects=False, stream=True) as answer:
                return None if answer.status_code < 300 else f"it answered {answer.status_code}"
        except Exception as error:
            # The error's text quotes the address, which is its own password.
            return type(error).__name__

    cause = within(TIMEOUT, call)
    return cause and f"The heartbeat was not delivered: {cause}. Check `heartbeat`, and that the service is up."
