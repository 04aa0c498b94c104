"""What a job file may say about a `sql` node."""

from typing import Annotated, Self

from pydantic import field_serializer, model_validator

from batchdeck.nodes.base.schema import Scripted, exactly_one
from batchdeck.nodes.database.scripts.commit import Commit
from batchdeck.parsing.fields import ConnectionName, Filled, one_of


class Sql(Scripted):
    connection: ConnectionName
    query: Filled | None = None
    commit: Annotated[str, *one_of(*Commit)] = Commit.ALL.value

    @model_validator(mode="after")
    def _has_query(self) -> Self:
        exactly_one(self, "query", "file")
        return self

    @field_serializer("query")
    def _query_or_text_of_file(self, query: str | None) -> str | None:
        return query or self._script
