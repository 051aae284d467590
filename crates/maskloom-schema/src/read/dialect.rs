//! Drafts and their keywords. Nothing past the reader knows of either.

use crate::json::Json;
use crate::options::Draft;

/// How one schema resource is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub(super) draft: Draft,
    /// False under a metaschema that leaves out the validation vocabulary.
    pub(super) validates: bool,
}

impl Dialect {
    pub(super) fn of(draft: Draft) -> Self {
        Self { draft, validates: true }
    }

    pub(super) fn id_keyword(self) -> &'static str {
        if self.draft == Draft::Draft4 { "id" } else { "$id" }
    }

    /// Whether the keywords beside `$ref` count for nothing.
    pub(super) fn ref_stands_alone(self) -> bool {
        self.draft <= Draft::Draft7
    }

    pub(super) fn knows(self, keyword: Keyword) -> bool {
        let withdrawn = keyword == Keyword::RecursiveRef && self.draft > Draft::Draft2019;
        keyword.since() <= self.draft && !withdrawn && (self.validates || !keyword.is_validation())
    }
}

/// The draft whose metaschema has this URI, in any of the spellings that people use.
pub(super) fn draft_of(uri: &str) -> Option<Draft> {
    let path = uri.split_once("json-schema.org/")?.1;
    let names = [
        ("draft-04/", Draft::Draft4),
        ("draft-06/", Draft::Draft6),
        ("draft-07/", Draft::Draft7),
        ("draft/2019-09/", Draft::Draft2019),
        ("draft/2020-12/", Draft::Draft2020),
    ];
    names.into_iter().find(|(name, _)| path.starts_with(name)).map(|(_, draft)| draft)
}

/// Whether the URI names a draft before the fourth.
pub(super) fn is_too_old(uri: &str) -> bool {
    uri.split_once("json-schema.org/draft-0")
        .is_some_and(|(_, rest)| rest.starts_with(['0', '1', '2', '3']))
}

macro_rules! keywords {
    ($($variant:ident $name:literal $since:ident,)*) => {
        /// A keyword that bears on what is valid.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Keyword { $($variant),* }

        impl Keyword {
            pub(super) const COUNT: usize = [$($name),*].len();

            #[inline]
            pub(super) fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            fn since(self) -> Draft {
                match self { $(Self::$variant => Draft::$since),* }
            }
        }
    };
}

keywords! {
    Type "type" Draft4,
    Nullable "nullable" Draft4,
    Enum "enum" Draft4,
    Const "const" Draft6,

    Minimum "minimum" Draft4,
    Maximum "maximum" Draft4,
    ExclusiveMinimum "exclusiveMinimum" Draft4,
    ExclusiveMaximum "exclusiveMaximum" Draft4,
    MultipleOf "multipleOf" Draft4,

    MinLength "minLength" Draft4,
    MaxLength "maxLength" Draft4,
    Pattern "pattern" Draft4,

    MinItems "minItems" Draft4,
    MaxItems "maxItems" Draft4,
    UniqueItems "uniqueItems" Draft4,
    MinContains "minContains" Draft2019,
    MaxContains "maxContains" Draft2019,
    Items "items" Draft4,
    PrefixItems "prefixItems" Draft2020,
    AdditionalItems "additionalItems" Draft4,
    Contains "contains" Draft6,

    Properties "properties" Draft4,
    PatternProperties "patternProperties" Draft4,
    AdditionalProperties "additionalProperties" Draft4,
    Dependencies "dependencies" Draft4,
    Required "required" Draft4,
    MinProperties "minProperties" Draft4,
    MaxProperties "maxProperties" Draft4,
    DependentRequired "dependentRequired" Draft2019,

    Format "format" Draft4,
    Ref "$ref" Draft4,
    RecursiveRef "$recursiveRef" Draft2019,
    DynamicRef "$dynamicRef" Draft2020,
    AllOf "allOf" Draft4,
    AnyOf "anyOf" Draft4,
    OneOf "oneOf" Draft4,
    Not "not" Draft4,
    If "if" Draft7,
    Then "then" Draft7,
    Else "else" Draft7,
    DependentSchemas "dependentSchemas" Draft2019,
    PropertyNames "propertyNames" Draft6,
    UnevaluatedItems "unevaluatedItems" Draft2019,
    UnevaluatedProperties "unevaluatedProperties" Draft2019,
}

impl Keyword {
    fn is_validation(self) -> bool {
        self <= Self::MaxContains || (Self::Required..=Self::DependentRequired).contains(&self)
    }
}

/// Whether every reader knows this keyword to describe, identify or hold definitions.
pub(super) fn is_descriptive(name: &str) -> bool {
    const NAMES: &str = "title description default examples deprecated readOnly writeOnly $comment \
        $schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $defs definitions";
    NAMES.split_whitespace().any(|known| known == name)
}

/// The keywords of one schema object that count.
pub(super) struct Keywords<'a> {
    pub(super) schema: Json<'a>,
    /// Whether `strict = false` left one out.
    pub(super) is_loosened: bool,
    present: u64,
    values: [u32; Keyword::COUNT],
}

impl<'a> Keywords<'a> {
    pub(super) fn none(schema: Json<'a>) -> Self {
        Self { schema, is_loosened: false, present: 0, values: [0; Keyword::COUNT] }
    }

    pub(super) fn insert(&mut self, keyword: Keyword, value: Json<'a>) {
        self.present |= 1 << keyword as u8;
        self.values[keyword as usize] = value.index();
    }

    pub(super) fn keep_only(&mut self, keyword: Keyword) {
        self.present &= 1 << keyword as u8;
    }

    #[inline]
    pub(super) fn has(&self, keyword: Keyword) -> bool {
        self.has_any(keyword, keyword)
    }

    /// Whether one of the keywords declared from `first` to `last` is there.
    #[inline]
    pub(super) fn has_any(&self, first: Keyword, last: Keyword) -> bool {
        self.present & ((2 << last as u8) - (1 << first as u8)) != 0
    }

    #[inline]
    pub(super) fn get(&self, keyword: Keyword) -> Option<Json<'a>> {
        self.has(keyword).then(|| self.schema.document().at(self.values[keyword as usize]))
    }
}
