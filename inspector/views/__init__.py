"""Answers to users' questions, as typed values that pages, commands and the API share."""
