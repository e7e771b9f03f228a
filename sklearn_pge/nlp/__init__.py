"""Key phrases, their classes and their relations, learned from an annotated corpus."""

from sklearn_pge.nlp.analysis import TextAnalyzer, UnlearnableAnnotationWarning
from sklearn_pge.nlp.classifier import KeyPhraseClassifier
from sklearn_pge.nlp.documents import Document, KeyPhrase, Relation
from sklearn_pge.nlp.grammar import knowledge_grammar
from sklearn_pge.nlp.io.brat import read_brat, write_brat
from sklearn_pge.nlp.io.datasets import fetch_ehealthkd
from sklearn_pge.nlp.io.tass import read_tass, write_tass
from sklearn_pge.nlp.joint import JointExtractor
from sklearn_pge.nlp.metrics import (
    ehealth_f1,
    ehealth_report,
    strict_f1,
    strict_precision,
    strict_recall,
    strict_report,
)
from sklearn_pge.nlp.migration import register_moved_modules
from sklearn_pge.nlp.models.bounded import BoundedClassifier
from sklearn_pge.nlp.models.networks import NeuralNetwork
from sklearn_pge.nlp.models.sequences import ConditionalRandomField, HiddenMarkovModel
from sklearn_pge.nlp.relations import RelationExtractor
from sklearn_pge.nlp.reranking import Reranker
from sklearn_pge.nlp.tagger import KeyPhraseTagger
from sklearn_pge.nlp.text_encoder import TextEncoder
from sklearn_pge.nlp.thresholds import DecisionThresholds

__all__ = [
    "BoundedClassifier",
    "ConditionalRandomField",
    "DecisionThresholds",
    "Document",
    "HiddenMarkovModel",
    "JointExtractor",
    "KeyPhrase",
    "KeyPhraseClassifier",
    "KeyPhraseTagger",
    "NeuralNetwork",
    "Relation",
    "RelationExtractor",
    "Reranker",
    "TextAnalyzer",
    "TextEncoder",
    "UnlearnableAnnotationWarning",
    "ehealth_f1",
    "ehealth_report",
    "fetch_ehealthkd",
    "knowledge_grammar",
    "read_brat",
    "read_tass",
    "strict_f1",
    "strict_precision",
    "strict_recall",
    "strict_report",
    "write_brat",
    "write_tass",
]

register_moved_modules()
