"""The `reject_rate` rule: a collapse or a jump in rejects or catches. Steps are those of docs/warnings.md."""
