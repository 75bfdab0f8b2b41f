"""The preview of a survey file. It has its own module so that routes need not import pandas."""

from pydantic import BaseModel, Field


class Preview(BaseModel):
    """What was understood, or why the file cannot be read yet."""

    error: str | None = None
    columns: list[str] = Field(default=[], description="To choose from")
    notes: list[str] = Field(default=[], description="The first counts what it holds")
    floors: list[str] = Field(default=[], description="As the file has them")
    places: list[tuple[float, float, str]] = Field(default=[], description="x, y and that floor")
