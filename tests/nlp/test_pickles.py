import io
import pickle

from knowledge import recipes, texts_of

from sklearn_pge.nlp import knowledge_grammar


def test_the_classes_that_released_pickles_name_stay_in_place():
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}".removeprefix("sklearn_pge.nlp."))
            return super().find_class(module, name)

    gold, grammar = recipes()[0], knowledge_grammar("en").with_seed(0)
    for layout in ("Stacked", "A_BC"):
        pipeline = grammar.build({"Layout": layout}).fit(texts_of(gold), gold)
        Recorder(io.BytesIO(pickle.dumps(pipeline))).load()
    assert names >= {
        *("analysis.TextAnalyzer", "classifier.KeyPhraseClassifier", "joint.JointExtractor"),
        *("learning.Examples", "learning.Model", "learning._Fitted", "lexicon.Lexicon"),
        *("relations.RelationExtractor", "reranking.Reranker", "reranking._Judge"),
        *("sequences.ConditionalRandomField", "spans.SpanFilter", "tagger.KeyPhraseTagger"),
        *("thresholds.DecisionThresholds", "tokens.Tokens"),
    }
