"""The settings of search."""

from pydantic import BaseModel, Field, HttpUrl, SecretStr

LOCAL, NONE = "local", "none"


class EmbeddingSettings(BaseModel):
    embedding_model: str = Field(
        LOCAL, min_length=1, description="`local`, `local:OWNER/NAME`, `local:FOLDER`, `none`, or a LiteLLM model."
    )
    embedding_base_url: HttpUrl | None = Field(None, description="The embedding server's address.")
    embedding_api_key: SecretStr | None = Field(None, description="The embedding model's key.")
    embedding_query_prefix: str = Field("", description="What the model wants before a query, such as `query:`.")
    embedding_passage_prefix: str = Field("", description="What the model wants before a passage, such as `passage:`.")

    @property
    def is_embedding_hosted(self) -> bool:
        return self.embedding_model != NONE and self.embedding_model.partition(":")[0] != LOCAL
