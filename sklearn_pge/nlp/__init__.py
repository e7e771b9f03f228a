"""Named entity recognition and relation extraction, learned from an annotated corpus."""

from sklearn_pge.nlp.analysis import TextAnalyzer, UnlearnableAnnotationWarning
from sklearn_pge.nlp.calibration import Calibrator
from sklearn_pge.nlp.classifier import KeyPhraseClassifier
from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.feedback import IncompleteAnnotationWarning
from sklearn_pge.nlp.grammar import knowledge_grammar
from sklearn_pge.nlp.io.brat import read_brat, write_brat
from sklearn_pge.nlp.io.conll import read_conll, write_conll
from sklearn_pge.nlp.io.datasets import fetch_ehealthkd
from sklearn_pge.nlp.io.docbin import add_to_spacy, read_spacy, write_spacy
from sklearn_pge.nlp.io.frames import list_errors, to_frames
from sklearn_pge.nlp.io.jsonl import read_jsonl, write_jsonl
from sklearn_pge.nlp.io.tass import read_tass, write_tass
from sklearn_pge.nlp.joint import JointExtractor
from sklearn_pge.nlp.metrics import (
    ehealth_f1,
    ehealth_report,
    strict_f1,
    strict_precision,
    strict_recall,
    strict_report,
    strict_scorer,
)
from sklearn_pge.nlp.migration import register_moved_modules
from sklearn_pge.nlp.models.bounded import BoundedClassifier
from sklearn_pge.nlp.models.linear import SoftmaxRegression
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.models.sequences import ConditionalRandomField, HiddenMarkovModel
from sklearn_pge.nlp.relations import RelationExtractor
from sklearn_pge.nlp.reranking import Reranker
from sklearn_pge.nlp.tagger import KeyPhraseTagger
from sklearn_pge.nlp.text_encoder import TextEncoder
from sklearn_pge.nlp.thresholds import DecisionThresholds

__all__ = [
    "BoundedClassifier",
    "Calibrator",
    "ConditionalRandomField",
    "DecisionThresholds",
    "Document",
    "HiddenMarkovModel",
    "IncompleteAnnotationWarning",
    "JointExtractor",
    "KeyPhrase",
    "KeyPhraseClassifier",
    "KeyPhraseTagger",
    "NeuralNetwork",
    "Relation",
    "RelationExtractor",
    "Reranker",
    "SoftmaxRegression",
    "TextAnalyzer",
    "TextEncoder",
    "UnlearnableAnnotationWarning",
    "add_to_spacy",
    "ehealth_f1",
    "ehealth_report",
    "fetch_ehealthkd",
    "knowledge_grammar",
    "list_errors",
    "read_brat",
    "read_conll",
    "read_jsonl",
    "read_spacy",
    "read_tass",
    "strict_f1",
    "strict_precision",
    "strict_recall",
    "strict_report",
    "strict_scorer",
    "to_frames",
    "write_brat",
    "write_conll",
    "write_jsonl",
    "write_spacy",
    "write_tass",
]

register_moved_modules()
