"""The local readers, on tiny networks of the real architectures."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from similis.errors import SimilisError
from similis.plates.design import sample_plates
from similis.plates.drawing import draw_plate
from similis.plates.readers import resnet
from similis.plates.readers.local import LocalReader
from similis.plates.readers.log import read_log


@pytest.fixture
def base(tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 256], depths=[1, 1])
    config.downsample_in_first_stage = True
    torch.manual_seed(0)
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def test_a_trained_network_reads_back_both_characters_in_order(base, tmp_path, monkeypatch):
    two = sample_plates(2)
    monkeypatch.setattr(resnet, "sample_plates", lambda count, seed: two * (count // 2))
    resnet.train_resnet(tmp_path / "model", base=str(base), count=32, epochs=50)
    reader = resnet.ResNetReader(tmp_path / "model")
    assert [reader(draw_plate(plate), "") for plate in two] == [plate.text for plate in two]


def test_training_and_reading_from_the_command_line(plates, base, folder, tmp_path):
    model, log = tmp_path / "model", tmp_path / "readings.jsonl"
    plates("train", "-o", model, "--base", base, "--count", 32, "--epochs", 2)
    plates("read", folder, "--reader", "resnet", "--model", model, "-o", log)
    assert [len(reading["response"]) for reading in read_log(log)] == [2] * 8
    with pytest.raises(SimilisError, match="not empty"):
        plates("train", "-o", model, "--base", base)


@pytest.mark.parametrize(
    ("kind", "message"), [("resnet", "holds no plate reader"), ("local", "does not load")]
)
def test_the_wrong_kind_of_model_is_refused(plates, base, folder, tmp_path, kind, message):
    with pytest.raises(SimilisError, match=message):
        plates("read", folder, "--reader", kind, "--model", base, "-o", tmp_path / "r.jsonl")


def save_chat_model(folder, *, last_word="42", opening=""):
    """A LLaVA that says "42", the first of its vocabulary, until it has said its `last_word`."""
    vocabulary = {"42": 0, "<image>": 1, "word": 2, "<s>": 3}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="word"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 3)])
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 28}, crop_size=28),
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=words, bos_token="<s>", extra_special_tokens={"image_token": "<image>"}
        ),
        patch_size=14,
        chat_template=opening + "<image> {{ messages[0].content[1].text }}",
    ).save_pretrained(folder)
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(
            **small, num_attention_heads=1, image_size=28, patch_size=14
        ),
        text_config=transformers.LlamaConfig(
            **small, num_attention_heads=1, vocab_size=4, eos_token_id=vocabulary[last_word]
        ),
        image_token_index=1,
    )
    model = transformers.LlavaForConditionalGeneration(config)
    torch.nn.init.zeros_(model.lm_head.weight)
    model.save_pretrained(folder)


def test_a_local_models_reply_is_kept_without_the_prompt(plates, folder, tmp_path):
    save_chat_model(tmp_path / "chat")
    log = tmp_path / "readings.jsonl"
    plates("read", folder, "--reader", "local", "--model", tmp_path / "chat", "-o", log)
    assert [(r["shown"], r["reply"]) for r in read_log(log)] == [
        ("plate", "42"),
        ("mask", "42"),
    ] * 4


def test_a_local_reply_that_is_cut_off_is_a_failed_call(plates, folder, tmp_path):
    save_chat_model(tmp_path / "chat", last_word="word")
    log, model = tmp_path / "readings.jsonl", ("--reader", "local", "--model", tmp_path / "chat")

    with pytest.raises(SimilisError, match=r"2 of 2 calls failed.*cut off at 3 tokens.*42 42 42"):
        plates("read", folder, *model, "-o", log, "--count", 1, "--max-tokens", 3)


@pytest.mark.parametrize("opening", ["", "{{ bos_token }} "])
def test_a_local_model_gets_one_bos_token_whoever_writes_it(tmp_path, monkeypatch, opening):
    save_chat_model(tmp_path, opening=opening)
    prompts, llava = [], transformers.LlavaForConditionalGeneration
    generate = llava.generate

    def spy(model, **inputs):
        prompts.append(inputs["input_ids"][0].tolist())
        return generate(model, **inputs)

    monkeypatch.setattr(llava, "generate", spy)
    LocalReader(str(tmp_path))(draw_plate(sample_plates(1)[0]), "word")

    assert prompts == [[3, 1, 1, 1, 1, 2]]
