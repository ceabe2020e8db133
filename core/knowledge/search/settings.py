"""The settings of search."""

from pydantic import BaseModel, Field, HttpUrl, SecretStr


class EmbeddingSettings(BaseModel):
    embedding_model: str = Field("local", description="`local`, `none`, or a LiteLLM model.")
    embedding_base_url: HttpUrl | None = Field(None, description="The embedding server's address.")
    embedding_api_key: SecretStr | None = Field(None, description="The embedding model's key.")
