"""The next step that many refusals of a Lite file share."""

FROM_THE_SOURCE = "convert the model that this file was made from"
