"""Every file that the tests look for under DISTRACT_DATA, and where it comes from."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass

import derive
from github import Commit, Files, GitHub

Recipe = Callable[[GitHub], bytes | Files]


@dataclass(frozen=True)
class Wanted:
    path: str
    make: Recipe
    # Of the contents before compression.
    sha256: str


@dataclass(frozen=True)
class Unpublished:
    paths: list[str]
    remedy: str
    tests: list[str]


CODEBERT = Commit("surtantheta/CodeBERT-Implementation", "bb8d34d6747f78a9f10b55592b9dbb6ad11dc2e9")
COMPRESSOR = Commit("soarsmu/Compressor", "fbf435bc4b7584fe6a2c66bc3c254aea51c8e7ce")
CRUXEVAL = Commit("facebookresearch/cruxeval", "190faf1")
GENCODESEARCHNET = Commit("drndr/gencodesearchnet", "afeb94f57b7f0f2e80d53a4d3b5dd5b13f865dda")
GREAT = Commit("google-research-datasets/great", "d536034")
HUMANEVAL = Commit("openai/human-eval", "6d43fb9")
LAMPION = Commit("ciselab/Lampion", "155f9b8c61a7bcf56b7125c9b8e85273524cb469")
SMNP = Commit("software-theorem/SMNP", "0a35eec516d6b92d7c90e4ffd7ca19d0b12c7bf6")
SVEN = Commit("eth-sri/sven", "e8449a0")

DEVIGN = [f"Defect-detection/preprocess/dataset/test_subs_{start}_{start + 400}.jsonl" for start in range(0, 2800, 400)]
BIGCLONEBENCH = ["Clone-detection-BigCloneBench/dataset/test_subs_0_500.jsonl"]


def copy(commit: Commit, path: str) -> Recipe:
    return lambda github: github.file(commit, path)


def traces(model: str, sha256: str) -> Wanted:
    return Wanted(f"sivand/{model}.tar.xz", lambda github: derive.traces(github, model), sha256)


def great(shard: int, sha256: str) -> Wanted:
    name = f"dev__VARIABLE_MISUSE__SStuB.txt-{shard:05}-of-00300"
    return Wanted(f"great/{name}.gz", copy(GREAT, f"dev/{name}"), sha256)


def search_pairs(folder: str, name: str, sha256: str) -> Wanted:
    return Wanted(f"codesearchnet/{name}.gz", copy(CODEBERT, f"data/codesearch/{folder}/java/{name}"), sha256)


def weights(model: str, task: str, sha256: str) -> Wanted:
    source = copy(COMPRESSOR, f"CodeBERT/{task}/checkpoint/3/best/model.bin")
    return Wanted(f"../models/compressor/{model}/model.bin", source, sha256)


def tokenizer(model: str, task: str, sha256: str) -> Wanted:
    return Wanted(f"../models/compressor/{model}/BPE_1000.json", copy(COMPRESSOR, f"data/{task}/BPE_1000.json"), sha256)


WANTED = [
    traces("code2vec", "186fb6cac128748f6351717a9f16c564f8c9cfd69392a8a82266dbb6e51a2be9"),
    traces("code2seq", "f39bb9702a72bbe0e90012ce8cc8cca9683cce7f0d480dd2e44579250a35f972"),
    traces("rnn", "49ed21321676b9c1035775bfaf2ed1a70bf5f7b6ff9c7513a6720a9fd834b64b"),
    traces("transformer", "bccc8e3a31d8b6d926e677b73cc5e9799703aff3efa2268bf4ce603336c3399c"),
    Wanted(
        "sivand/expected.json",
        derive.expected_statistics,
        "96f379dd62d97c09f0f0c0f01a3a38ece254bf41a2d2473a28e970bf1a26304d",
    ),
    Wanted(
        "java-large/methods.jsonl.gz",
        derive.java_methods,
        "bb16ae44adf77665328c50c28cef06c044f28be61119c7ef58503b1fd44ebf75",
    ),
    Wanted(
        "codesearchnet/java_test_200.jsonl.gz",
        copy(SMNP, "data/java.jsonl"),
        "548e731e6fc17ace629c727697793e5bc58a2ce945808c5cf87e698629455bd4",
    ),
    Wanted(
        "codesearchnet/java_valid_5.jsonl.gz",
        copy(LAMPION, "Experiments/CodeBert_CodeToText/Preprocessing/compose_input/java.jsonl"),
        "811d46b41869b43eb8a7bea64b258a0c8f8df3ab931577cf084713c2cf20f91b",
    ),
    Wanted(
        "codesearchnet/python_100.jsonl.gz",
        copy(GENCODESEARCHNET, "sample_data/mrr/codesearchnet_adv/train_sample_raw.jsonl"),
        "38f93273b9bb5061112f4a896d2c4c1e7b42314d23f5dac5091a458c11e66b9e",
    ),
    search_pairs("train_valid", "train_short.txt", "ab450431b05494d89c100c344b8ca6aab83637cb1da8aca5687f684933f0472a"),
    search_pairs("train_valid", "valid_short.txt", "212dc7eb88062241cf38b1526ad7587a2c46f5899aa84d802fdfc28af0edfec7"),
    search_pairs("test", "batch_0.txt", "cf9e8dd7b94ed59d65ba069dde90c74ffbb5c2a28e98faac1215d9c105aeb3bc"),
    great(24, "a9076cb84d3c7e95b789101bd153168dcf49aae196605433fa5e1c4e305762f5"),
    great(38, "474f3f98b9aec7e8aa6e35962720f2366069b37ed3bf128b4f738f6fea98df5b"),
    great(246, "ab2718912726ac34b0bd7cb76c4018efcde5ba3d9566e4ce8dece2c074ead86a"),
    Wanted(
        "sbabi/sbabi.tar.gz", derive.sbabi_splits, "77e403270ed0955cdb44dcd34ef8cf4b8d5a861e0ff09ce8ec8da928ca6ac505"
    ),
    Wanted(
        "sbabi/train_more.jsonl.xz",
        derive.sbabi_training,
        "409a5f4a8846897bc840dc7aff09f3f8b16d1542089d5df8597d86597166ed72",
    ),
    Wanted(
        "devign/test.jsonl.gz",
        lambda github: derive.alert_records(github, DEVIGN, ["project", "commit_id", "target", "func", "idx"]),
        "1cd9a42e802ee6ef699d4f591cc854aba36f2923f3821933a81753414683fecf",
    ),
    Wanted(
        "devign/alert_substitutes.jsonl.xz",
        lambda github: derive.alert_records(github, DEVIGN, ["idx", "substitutes"]),
        "865b6bbe47a352e014f31b3ee1ffce2a8d7626c9dbdb827b1f96f29856c4a6fc",
    ),
    Wanted(
        "bigclonebench/test_500.jsonl.xz",
        lambda github: derive.alert_records(github, BIGCLONEBENCH, ["id1", "id2", "code1", "code2", "label"]),
        "d16ab664f0a7efea8e3be0c639b2940d43762790c877d2cc04b437138768f439",
    ),
    Wanted(
        "sven/data_train_val.tar.xz",
        lambda github: github.folder(SVEN, "data_train_val"),
        "b389c0134c089444a82c92123920ca81b9eb34640399fe01748b57c04380870e",
    ),
    Wanted(
        "humaneval/HumanEval.jsonl.gz",
        lambda github: gzip.decompress(github.file(HUMANEVAL, "data/HumanEval.jsonl.gz")),
        "1d49078ba3e2b196b9344535bef34a43021f038fad9561d6ee7c53450609a6a2",
    ),
    Wanted(
        "cruxeval/cruxeval.jsonl.gz",
        copy(CRUXEVAL, "data/cruxeval.jsonl"),
        "8368b81047dc5014e4caf5a2f97604eff7644e0ecd7415e3ceeb184bbc2e0c96",
    ),
    weights("defect", "vulnerability_prediction", "0a785f16bd1c67475ba13faaf517445b040b9634709429948a10b392432cbbb2"),
    weights("clone", "clone_detection", "6993f082ee049c6b4c7a36b4c1328b1f4ecc40f698a2c0196a73069d54adf821"),
    tokenizer("defect", "vulnerability_prediction", "a6d62305a7e845739f37e2644f843bc10b9e3c4ab58dd994a71149f5c25ded39"),
    tokenizer("clone", "clone_detection", "8650ecce485e09bbc76806dfa798e355b7b93c431b0feff7d1196a1f7adb4594"),
]

NOT_PUBLISHED = [
    Unpublished(
        ["codesearchnet/java_test_200.minilm-steps.jsonl.gz"],
        "To make it, run scripts/benchmark/ddmin_peer.py batched on java_test_200.jsonl.gz with --steps FILE, and gzip "
        "that file. It needs PyTorch and ONNX Runtime.",
        ["code_search_equals_the_peers_traces_built_in_and_through_transformers"],
    ),
    Unpublished(
        ["java-large/contexts.c2v.jsonl.xz", "java-large/contexts.c2s.jsonl.xz"],
        "They hold the path contexts that the Java extractors of tech-srl/code2vec and tech-srl/code2seq print for the "
        "first 600 methods, at length 8 and width 2, unhashed. Making them needs Java.",
        ["real_methods_have_exactly_the_official_extractors_contexts"],
    ),
    Unpublished(
        ["../models/compressor/defect/reference.csv", "../models/compressor/clone/reference.csv"],
        "They hold what PyTorch predicts with those models for Devign and BigCloneBench, as id, subwords and "
        "probability.",
        ["compressors_"],
    ),
]
