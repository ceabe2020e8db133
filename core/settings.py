"""The settings of the model, the agent and the gateway."""

from pydantic import BaseModel, Field, HttpUrl, SecretStr


class ModelSettings(BaseModel):
    model: str | None = Field(None, description="A LiteLLM model name, such as openai/NAME or ollama_chat/NAME.")
    model_base_url: HttpUrl | None = Field(None, description="The model server's address.")
    model_api_key: SecretStr | None = Field(None, description="The model's key.")
    model_context_tokens: int | None = Field(None, ge=2048, description="The model's context window.")
    model_vision: bool | None = Field(None, description="Whether the model sees images. Unset, LiteLLM's table says.")
    model_timeout_seconds: float = Field(300, gt=0, description="How long the model may stay silent.")


class SpeechSettings(BaseModel):
    transcription_model: str | None = Field(None, description="A LiteLLM model for speech, such as openai/whisper-1.")
    transcription_base_url: HttpUrl | None = Field(None, description="The transcription server's address.")
    transcription_api_key: SecretStr | None = Field(None, description="The transcription model's key.")
    whisper_model: str | None = Field(
        None, description="A Whisper model to run here: a size, a repository or a folder."
    )


class RunSettings(BaseModel):
    max_turns: int = Field(150, ge=1, description="Model replies in one run.")
    max_run_seconds: float = Field(3600, gt=0, description="Working time of one run.")
    max_runs: int = Field(200, ge=1, description="Runs at once. More wait their turn.")
    max_bot_turns: int = Field(5, ge=1, description="Messages from an allowed bot that are answered in a row.")
