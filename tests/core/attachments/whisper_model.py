"""Makes the tests' Whisper model in the folder given, from OpenAI's smallest weights, and prints that folder.

CTranslate2's own converter would need PyTorch.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def fetch(name):
    return Path(hf_hub_download("openai/whisper-tiny", name))


def read_weights():
    content = bytearray(fetch("model.safetensors").read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    index = json.loads(content[8:start])
    index.pop("__metadata__", None)
    return {
        name.removeprefix("model."): np.frombuffer(
            content, np.float32, np.prod(tensor["shape"]), start + tensor["data_offsets"][0]
        ).reshape(tensor["shape"])
        for name, tensor in index.items()
    }


def convert(folder):
    weights = read_weights()

    def linear(spec, *names):
        matrices = [weights[f"{name}.weight"] for name in names]
        biases = [weights.get(f"{name}.bias", np.zeros(len(matrices[0]), np.float32)) for name in names]
        spec.weight, spec.bias = np.concatenate(matrices), np.concatenate(biases)

    def norm(spec, name):
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(spec, name, groups):
        for projection, group in zip(spec.linear, groups, strict=True):
            linear(projection, *(f"{name}.{part}_proj" for part in group.split()))
        norm(spec.layer_norm, f"{name}_layer_norm")

    model = WhisperSpec(4, 6, 4, 6)
    for name, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
        norm(stack.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(stack.layer):
            prefix = f"{name}.layers.{number}"
            attention(layer.self_attention, f"{prefix}.self_attn", ["q k v", "out"])
            if name == "decoder":
                attention(layer.attention, f"{prefix}.encoder_attn", ["q", "k v", "out"])
            linear(layer.ffn.linear_0, f"{prefix}.fc1")
            linear(layer.ffn.linear_1, f"{prefix}.fc2")
            norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
    linear(model.encoder.conv1, "encoder.conv1")
    linear(model.encoder.conv2, "encoder.conv2")
    model.decoder.embeddings.weight = weights["decoder.embed_tokens.weight"]
    model.decoder.projection.weight = model.decoder.embeddings.weight.copy()

    generation = json.loads(fetch("generation_config.json").read_text())
    model.config.suppress_ids = generation["suppress_tokens"]
    model.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    model.config.lang_ids = sorted(generation["lang_to_id"].values())
    model.config.alignment_heads = generation["alignment_heads"]
    tokenizer = Tokenizer.from_file(str(fetch("tokenizer.json")))
    model.register_vocabulary([tokenizer.id_to_token(number) for number in range(tokenizer.get_vocab_size())])
    model.validate()
    model.optimize(quantization="int8")
    folder.mkdir(parents=True, exist_ok=True)
    model.save(str(folder))
    shutil.copy(fetch("tokenizer.json"), folder / "tokenizer.json")


if __name__ == "__main__":
    if not Path(sys.argv[1], "tokenizer.json").exists():
        convert(Path(sys.argv[1]))
    print(sys.argv[1])
