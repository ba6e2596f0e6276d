//! A case as a file has it. The JSON Schema for editors is made from these types.

use std::sync::LazyLock;

use pcr_core::request::Message;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema, schema_for};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Kept as it is spelt, so that `1.10` is not `1.1`.
type Raw<'a> = Option<&'a RawValue>;

/// One golden input with its checks. Any other field is a variable for the prompt.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Case")]
pub struct WrittenCase<'a> {
    /// The case's name, unique in its suite.
    #[serde(borrow)]
    #[schemars(with = "Scalar")]
    pub id: Raw<'a>,
    /// Code to fix, or `file://` and its path.
    #[schemars(with = "Option<String>")]
    pub source: Raw<'a>,
    /// Earlier turns, sent before the last user message.
    #[schemars(with = "Option<OneOrMore<Message>>")]
    pub conversation: Raw<'a>,
    /// Expressions that must be true.
    #[schemars(with = "Option<OneOrMore<String>>")]
    pub test_call: Raw<'a>,
    /// A whole driver.
    #[schemars(with = "Option<String>")]
    pub test: Raw<'a>,
    /// Checks on the reply.
    #[schemars(with = "Option<OneOrMore<WrittenAssertion<'a>>>")]
    pub assert: Raw<'a>,
    /// The score, from 0 to 1, with which the assertions pass together.
    pub threshold: Raw<'a>,
    /// A known good answer.
    pub reference: Raw<'a>,
    /// For `--tag`.
    #[schemars(with = "Option<OneOrMore<String>>")]
    pub tags: Raw<'a>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Assertion")]
pub struct WrittenAssertion<'a> {
    #[serde(borrow, rename = "type")]
    #[schemars(with = "Type")]
    pub kind: Raw<'a>,
    /// What is looked for, or `file://` and its path.
    pub value: Raw<'a>,
    #[schemars(with = "Option<f64>")]
    pub threshold: Raw<'a>,
    /// Its share of the score. With 0, it cannot fail.
    #[schemars(with = "Option<f64>")]
    pub weight: Raw<'a>,
    /// A JavaScript expression, or a script's `file://`, that makes of the reply what is checked.
    #[schemars(with = "Option<String>")]
    pub transform: Raw<'a>,
    /// The form in which texts are compared: NFC unless this is false, NFD, NFKC or NFKD.
    #[serde(rename = "normalizeunicode")]
    #[schemars(rename = "normalizeUnicode")]
    pub form: Raw<'a>,
    /// For a script, as `context.config`.
    pub config: Raw<'a>,
    /// The judge or embedding model, where it is not the config's.
    pub provider: Raw<'a>,
    /// For `throws`: the type.
    #[schemars(with = "Option<String>")]
    pub exception: Raw<'a>,
    /// For `command`: further files that it reads.
    #[schemars(with = "Option<OneOrMore<String>>")]
    pub files: Raw<'a>,
    /// For `assert-set`: its members.
    #[schemars(with = "Option<Vec<WrittenAssertion<'a>>>")]
    pub assert: Raw<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Equals,
    Contains,
    Icontains,
    ContainsAll,
    ContainsAny,
    IcontainsAll,
    IcontainsAny,
    StartsWith,
    Regex,
    Levenshtein,
    WordCount,
    IsJson,
    ContainsJson,
    IsXml,
    IsRefusal,
    Latency,
    Cost,
    FinishReason,
    ToolCallF1,
    IsValidOpenaiToolsCall,
    IsValidOpenaiFunctionCall,
    IsValidFunctionCall,
    Javascript,
    Python,
    LlmRubric,
    Similar,
    #[serde(rename = "similar:cosine")]
    Cosine,
    #[serde(rename = "similar:dot")]
    Dot,
    #[serde(rename = "similar:euclidean")]
    Euclidean,
    AssertSet,
    Feature,
    Throws,
    NoNewWarnings,
    Sanitize,
    CpuTime,
    Command,
}

pcr_core::named_by_serde!(Kind);

impl Kind {
    pub fn names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            serde_json::from_value(schema_for!(Kind).to_value()["enum"].take())
                .expect("it is an enum")
        });
        &NAMES
    }

    /// Whether `key` means anything to it.
    pub fn takes(self, key: &str) -> bool {
        use Kind::*;
        let is_judged = matches!(self, LlmRubric | Similar | Cosine | Dot | Euclidean);
        let is_script = matches!(self, Javascript | Python);
        let is_limit = matches!(self, Latency | Cost | CpuTime | AssertSet);
        let is_call = matches!(
            self,
            IsValidOpenaiToolsCall | IsValidOpenaiFunctionCall | IsValidFunctionCall
        );
        match key {
            "type" | "weight" | "normalizeunicode" | "metric" | "description" => true,
            "value" => {
                !(is_limit || is_call || matches!(self, IsRefusal | NoNewWarnings | Sanitize))
            }
            "threshold" => {
                is_judged || is_script || is_limit || matches!(self, Levenshtein | ToolCallF1)
            }
            "transform" => {
                !(is_limit
                    || is_call
                    || matches!(self, ToolCallF1 | Throws | NoNewWarnings | Sanitize))
            }
            "config" => is_script,
            "provider" => is_judged,
            "exception" => self == Throws,
            "files" => self == Command,
            "assert" => self == AssertSet,
            _ => false,
        }
    }
}

struct Type;

impl JsonSchema for Type {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let names = Kind::names().iter().flat_map(|name| [name.clone(), format!("not-{name}")]);
        json_schema!({"enum": names.collect::<Vec<_>>()})
    }
}

#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number"]))]
struct Scalar(#[expect(dead_code)] Value);

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code)]
enum OneOrMore<T> {
    More(Vec<T>),
    One(T),
    Text(String),
}

/// A suite of golden cases for pcr.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code)]
pub enum Suite<'a> {
    List(Vec<WrittenCase<'a>>),
    Named { cases: Vec<WrittenCase<'a>> },
    One(Box<WrittenCase<'a>>),
}
