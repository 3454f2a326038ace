"""Prints as JSON what Hugging Face's transformers makes of a model's folder.

Usage: reference.py FOLDER < QUESTION

The question and the answer are each a `reference` of reference_test.go.
"""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

folder, case = sys.argv[1], json.load(sys.stdin.buffer)
# This class follows tokenizer.json. AutoTokenizer would drop the step of SmolLM's that parts digits.
tokenizer = PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")
case["Encoded"] = [tokenizer.encode(text) for text in case["Texts"]]

torch.set_grad_enabled(False)
exact, rounded = (AutoModelForCausalLM.from_pretrained(folder, dtype=t) for t in (torch.float32, torch.bfloat16))
text = torch.tensor(case["Encoded"][:1])
for _ in range(case["Steps"]):
    logits = exact(text).logits[0, -case["Steps"] :]
    text = torch.cat([text, logits[-1].argmax().view(1, 1)], 1)
errors = rounded(text[:, :-1]).logits[0, -case["Steps"] :].float() - logits

case["Tokens"] = text[0, -case["Steps"] :].tolist()
case["Logits"] = logits.double().round(decimals=4).tolist()
case["MeanError"], case["WorstError"] = errors.square().mean().sqrt().item(), errors.abs().max().item()
print(json.dumps(case, separators=(",", ":")))
