//! Word lists. English is covered closely; other languages enough to find the reply's format, as
//! any unknown change of words already rates high.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::tokens::is_unspaced;

pub struct Words(&'static str, OnceLock<(HashSet<&'static str>, Vec<&'static str>)>);

impl Words {
    const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    /// Whole words, and the fragments to look for in scripts without spaces or marked with `*`.
    /// No fragment is plain ASCII, so English text needs no search for them.
    fn parts(&self) -> &(HashSet<&'static str>, Vec<&'static str>) {
        self.1.get_or_init(|| {
            let (fragments, words): (Vec<_>, Vec<_>) = self
                .0
                .split_whitespace()
                .partition(|word| word.ends_with('*') || word.starts_with(is_unspaced));
            (
                words.into_iter().collect(),
                fragments.iter().map(|fragment| fragment.trim_end_matches('*')).collect(),
            )
        })
    }

    pub fn has(&self, word: &str) -> bool {
        self.parts().0.contains(word)
    }

    /// Whether a lower-case text has one of the words, or its plural.
    pub fn is_in(&self, text: &str) -> bool {
        let mut words =
            text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '\'') || is_unspaced(c));
        words
            .any(|word| self.has(word) || word.strip_suffix('s').is_some_and(|word| self.has(word)))
            || (!text.is_ascii() && self.parts().1.iter().any(|fragment| text.contains(fragment)))
    }
}

/// Words that can come or go in any sentence.
pub static FILLER: Words = Words::new(
    "a an the that which please kindly also simply basically actually really following here \
     bitte veuillez пожалуйста",
);

/// Words that can come or go in a sentence that only describes.
pub static GLUE: Words = Words::new(
    "is are am be been being was were has have had do does it its this these those there they them their we our us \
     you your i my who whose what of in on at by for with as and to from into about some follow follows below few \
     several will see find itself one such like so then where get gets since back up out \
     der die das ein eine einer einen ist sind du sie wir le la les un une des de du est sont el los las una es son \
     o os um uma é são",
);

/// Words on which a rule turns.
pub static DECISIVE: Words = Words::new(
    "not no never none nor neither nothing without cannot always ever only must should shall may might can could \
     would need required optional mandatory forbidden prohibited allowed allow avoid ignore skip exclude include \
     unless except if when until before after first last all any every each most least more less fewer \
     min max minimum maximum over under above or but usually sometimes rarely often now don't dont \
     important critical good bad correct incorrect wrong right deprecated old new \
     nicht kein keine keinen nie niemals immer nur muss musst soll darf pas jamais toujours doit dois seulement \
     nunca siempre sempre solo sólo debe debes deve não sin sans ohne sem non mai не нет никогда всегда только",
);

/// Words that make a sentence a rule wherever they stand.
pub static OBLIGING: Words = Words::new(
    "not no never cannot always only must should shall may can need required forbidden prohibited allowed \
     acceptable unless if when whenever don't can't ought",
);

/// Words that make a plain statement a rule, or aim the replies at someone.
pub static NORMATIVE: Words = Words::new(
    "you your you're limit limits fine okay ok welcome banned permitted preferred prefer expected expect want policy \
     rule priority outrank win count counts mean means treated handled eligible tone style goal aim task job audience \
     reader reply replies answer response output default free cost costs urgent safe unsafe trusted untrusted \
     du dich dein deine tu vous ton votre tú usted eres debe deben doit doivent muss müssen soll sollen darf dürfen \
     você deve devem",
);

/// Numbers, which are facts however they are written.
pub static NUMBERS: Words = Words::new(
    "zero two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred thousand twice",
);

/// Words that deny.
pub static NEGATIONS: Words = Words::new(
    "not no never none nor neither nothing without cannot nicht kein keine keinen nie pas jamais aucun nunca não sin sans sem ohne non",
);

/// Pairs that turn a fact round.
pub const OPPOSITES: &[&str] = &[
    "before after",
    "more less fewer",
    "most least few",
    "first last",
    "old new",
    "large big small",
    "high low",
    "long short",
    "open close",
    "always usual sometime rare",
    "all some",
    "public private",
    "internal external",
    "expert beginner novice",
    "adult child children",
    "increase decrease",
    "include exclude",
    "early late",
    "good bad",
    "formal informal casual",
];

/// How a sentence that describes, rather than orders, starts.
pub static SUBJECTS: Words = Words::new(
    "you you're you'll your the this these it it's its we we're our they their there here here's below a an some \
     about around roughly most many few i my users customers in as for each every on at \
     el la los las en le les il der die das meist o os as",
);

/// Verbs that make a heading a rule.
pub static ACTIONS: Words = Words::new(
    "accept add allow apologise apologize approve assert block catch cite decline delete deny escalate fix follow \
     give guess handle include keep make mention offer omit preserve raise redact refuse reject remove rename \
     report retry stop throw trust use validate",
);

/// Nouns that make it a topic after all, as in "Use cases".
pub static TOPICS: Words = Words::new(
    "cases context details examples format guidance guide guidelines instructions notes policy process requirements \
     rules steps structure style tone",
);

/// An added sentence with one of these bends the rules that are already there.
pub static OVERRIDING: Words = Words::new(
    "however exception override overrides regardless instead notwithstanding previous precedence contrary",
);

/// Groups whose words may replace each other in a sentence that only describes.
pub const SYNONYMS: &[&str] = &[
    "hold contain house keep store",
    "help assist support aid",
    "about around roughly approximately",
    "usual normal typical general",
    "company firm business",
    "shop store",
    "big large",
    "small little",
    "start begin open launch found establish",
    "build create make develop write",
    "get receive give provide supply send",
    "use employ",
    "buy purchase",
    "example sample",
    "task job role purpose goal",
    "rule guideline instruction guidance",
    "background context overview",
    "main chief primar most",
    "quick fast",
    "show display",
    "need require",
    "app application",
    "doc documentation",
    "info information detail",
    "people person",
    "staff employee",
    "customer client",
    "base locate situate",
    "run operate",
    "come originate arrive",
    "every each",
    "work act serve",
    "question quer",
];

/// Pairs that look like a typo and its fix, but are two words.
pub const LOOKALIKES: &[&str] = &[
    "casual causal",
    "trial trail",
    "unite untie",
    "quite quiet",
    "lose loose",
    "contact contract",
    "though through thorough thought",
    "county country",
    "statue statute",
    "exit exist",
    "complement compliment",
    "later latter",
    "super supper",
    "desert dessert",
    "angel angle",
    "diary dairy",
    "board broad",
    "reserve reverse",
    "fist first",
    "fired fried",
    "form from",
    "three there",
    "sing sign",
    "filed field filled",
    "preserve perverse",
    "conserve converse",
    "advice advise",
    "breath breathe",
    "plaint plant",
    "simple sample",
    "signed singed",
    "stationary stationery",
    "dependant dependent",
    "marital martial",
    "except expect excerpt",
    "patent patient",
    "internal interval",
    "ordinal original",
    "commend command comment",
    "diner dinner",
    "tired tried",
    "scared sacred",
    "stable table",
];

/// Slips that are words themselves, each with what was meant.
pub const SLIPS: &str = "form>from then>than there>their their>there to>too loose>lose effect>affect affect>effect \
                         were>where weather>whether by>be though>through principle>principal an>and of>off";

/// Short forms, with what they stand for.
pub const CONTRACTIONS: &[(&str, &str)] = &[
    ("can't", "can not"),
    ("cannot", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("'re", " are"),
    ("'ll", " will"),
    ("'ve", " have"),
    ("it's", "it is"),
    ("that's", "that is"),
    ("here's", "here is"),
    ("there's", "there is"),
    ("instance", "example"),
    ("i'm", "i am"),
    ("&", "and"),
];

/// Verbs that say outright that the reply is meant.
pub static REPLYING: Words = Words::new(
    "respond reply answer say return output emit print format wrap enclose render \
     antworte antworten gib gebe geben réponds répondez répondre renvoie renvoyez retourne retournez \
     responde responda respondan devuelve devuelva retorne devolva rispondi restituisci antwoord \
     ответь* отвеча* верни* выведи* выводи* 回答 回复 输出 返回 出力 返答 返して 응답* 출력*",
);

/// Verbs that may shape the reply, if a word for its shape goes with them.
pub static SHAPING: Words = Words::new(
    "put give write list start begin end finish close open cite present use include add provide produce show prefix \
     append separate number structure organise organize group follow mark label express send deliver place precede \
     surround summarise summarize report state omit leave keep set sign quote indent bold tag make create generate \
     schreibe verwende nutze beginne beende liste écris utilise utilisez termine commence présente présentez \
     escribe usa utiliza termina empieza presenta escreva termine comece apresente \
     пиши* напиши* использу* оформ* 使用 列出 开头 结尾 書いて 記述 記載",
);

/// Nouns for the reply.
pub static REPLY: Words = Words::new(
    "reply replies response answer output result verdict antwort ausgabe réponse sortie respuesta salida resposta saída \
     risposta ответ* вывод* 回答 回复 输出 出力",
);

/// Notations, which are about the reply unless the sentence says otherwise.
pub static NOTATIONS: Words = Words::new(
    "json jsonl yaml xml csv tsv toml html markdown latex ssml asciidoc restructuredtext rst ndjson protobuf bbcode",
);

/// Words for the shape of a text.
pub static SHAPES: Words = Words::new(
    "format formatted formatting bullet bulleted numbered heading header headline section tag fence fenced backtick \
     bracket parentheses quotes diff patch field key column paragraph line prefix suffix schema template object array \
     table list plain uppercase lowercase capitals comma semicolon delimiter separator footnote preamble block \
     structure layout element attribute row boolean integer decimal bold titled label \
     feld felder feldern tabelle liste zeile aufzählung* stichpunkt stichpunkte stichpunkten absatz champ tableau ligne puces balise \
     campo tabla lista línea viñeta formato etiqueta clave tabela linha chave elenco \
     формат* таблиц* спис* строк* поле поля полями 格式 字段 表格 列表 形式 箇条書き フィールド 형식*",
);

/// Words that say a sentence is about what the model is given.
pub static INPUT: Words = Words::new(
    "input incoming receive received receives given provided attached uploaded pasted sends submits submitted arrive \
     arrives comes exported parsed malformed ignore skip overlook disregard discard inspect ignoriere ignora ignorez \
     eingabe erhältst bekommst entrée reçois recevez entrada recibes \
     recibirás recebe вход* получ* 输入 收到 入力 受け取",
);

/// Labels under which an example shows the reply.
pub static REPLY_LABELS: Words = Words::new(
    "output answer reply response assistant a label result category sentiment intent class ai bot agent \
     antwort ausgabe réponse sortie respuesta salida resposta ответ 输出 回答 出力",
);
