import pytest
import torch

SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
LLAMA = SIZES | {"intermediate_size": 16, "num_key_value_heads": 1, "head_dim": 8}
ARCHITECTURES = {
    "llama": LLAMA,
    "gpt2": SIZES,  # learnt positions
    "gemma2": LLAMA | {"sliding_window": 12},  # in every other block
    "mistral": LLAMA | {"sliding_window": 12},
    "mpt": SIZES,  # ALiBi, counted along the cache
    "mixtral": LLAMA | {"num_local_experts": 3},
    "lfm2": LLAMA | {"layer_types": ["full_attention", "conv", "full_attention"]},  # a block with a running state
    "roberta": SIZES | {"intermediate_size": 16},  # an encoder
}


@pytest.fixture(scope="session")
def save_toy(tmp_path_factory):
    """Save a random language model with one token for each byte, and one for a space before each of `joined`.

    All but GPT-2's have a start token.
    """
    import tokenizers
    import transformers

    def save(kind="llama", seed=0, joined="", **changes):
        alphabet = ["<s>", "</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
        merges = [("Ġ", letter) for letter in joined]
        alphabet += map("".join, merges)
        core = tokenizers.Tokenizer(
            tokenizers.models.BPE({token: index for index, token in enumerate(alphabet)}, merges)
        )
        core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = tokenizers.decoders.ByteLevel()
        if kind != "gpt2":
            core.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
        common = {"vocab_size": len(alphabet), "bos_token_id": 0, "eos_token_id": 1, "initializer_range": 0.5}
        config = transformers.AutoConfig.for_model(kind, **common | ARCHITECTURES[kind] | changes)
        torch.manual_seed(seed)
        folder = tmp_path_factory.mktemp(kind)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>")
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session", params=["llama", "gpt2", "gemma2"])
def toy(request, save_toy):
    """The folder of a toy model, which no test may change."""
    return str(save_toy(request.param))
