"""Fetch a SmolLM2 model by name, and write it as a Q8_0 GGUF file for llama-server.

usage: convert.py MODEL OUTPUT.gguf

The file gets the chat template that lies beside this script, because the model's own has no tool calls.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def read_tensors(path):
    """Yield each tensor of a safetensors file as float32. numpy has no bfloat16, which is the top half of one."""
    data = np.memmap(path, dtype=np.uint8, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{path}: {name} is {entry['dtype']}, and only BF16 is supported")
        begin, end = entry["data_offsets"]
        halves = data[start + begin : start + end].view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def pair_rotary_rows(weight, heads):
    """Within a head, transformers rotates row i with row i + half, and llama.cpp rotates neighbours."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, -1, columns).transpose(0, 2, 1, 3).reshape(rows, columns)


def add_shape(out, config):
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(out, config, tokenizer):
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(ids, key=ids.get))
    out.add_token_types([gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))])
    out.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(Path(__file__).with_name("chat.jinja").read_text())


def add_weights(out, config, folder):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for path in sorted(folder.glob("*.safetensors")):
        for name, weight in read_tensors(path):
            if name.endswith("q_proj.weight"):
                weight = pair_rotary_rows(weight, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weight = pair_rotary_rows(weight, config["num_key_value_heads"])
            name = names.get_name(name, try_suffixes=[".weight"])
            if weight.ndim == 1:
                out.add_tensor(name, weight)
            else:
                out.add_tensor(name, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)


def convert(model, output):
    folder = Path(snapshot_download(model, allow_patterns=["config.json", "tokenizer.json", "*.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] != "llama" or config["vocab_size"] != 49152:
        sys.exit(f"{model} is no SmolLM2 model; get a GGUF file of it, and set QUARTET_LIVE_GGUF")
    # An interrupted conversion must not be taken for a finished one.
    partial = output.with_suffix(".partial")
    out = gguf.GGUFWriter(partial, "llama")
    out.add_name(model)
    add_shape(out, config)
    add_tokenizer(out, config, json.loads((folder / "tokenizer.json").read_bytes()))
    add_weights(out, config, folder)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    partial.replace(output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(sys.argv[1], Path(sys.argv[2]))
