//! Shapes: sets of values of one JSON type.

use std::rc::Rc;

use smallvec::SmallVec;

use super::ExprId;
use crate::id::id;
use crate::number::NumberSet;
use crate::patterns::Pattern;

/// What a value's first byte tells of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Null,
    True,
    False,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Null,
        Self::True,
        Self::False,
        Self::Number,
        Self::String,
        Self::Array,
        Self::Object,
    ];

    /// The kind's bit in a set of kinds.
    #[inline]
    pub(crate) const fn bit(self) -> u8 {
        1 << self as u8
    }
}

id! {
    /// A shape in an [`super::Algebra`].
    ShapeId
}

impl ShapeId {
    /// Every value of one kind.
    #[inline]
    pub(crate) const fn whole(kind: Kind) -> Self {
        Self(kind as u32)
    }

    pub(crate) fn is_whole(self) -> bool {
        self.index() < Kind::ALL.len()
    }
}

/// A count of characters, items or members, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// The least.
    pub min: u32,
    /// The most; [`Bounds::NO_MAX`] for no limit.
    pub max: u32,
}

impl Bounds {
    /// The `max` of a count that has none. Larger counts than this cannot be generated.
    pub const NO_MAX: u32 = u32::MAX;
    /// Any count.
    pub const ANY: Self = Self { min: 0, max: Self::NO_MAX };

    pub(crate) fn at_least(min: u32) -> Self {
        Self { min, max: Self::NO_MAX }
    }

    pub(crate) fn at_most(max: u32) -> Self {
        Self { min: 0, max }
    }

    /// Whether there is no upper limit.
    #[inline]
    pub fn is_open(self) -> bool {
        self.max == Self::NO_MAX
    }

    /// Whether `count` lies within.
    #[inline]
    pub fn contains(self, count: u32) -> bool {
        self.min <= count && count <= self.max
    }

    /// What is left of the bounds once `count`, which is at most `max`, is used.
    #[inline]
    pub fn after(self, count: u32) -> Self {
        let max = if self.is_open() { self.max } else { self.max - count };
        Self { min: self.min.saturating_sub(count), max }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.min > self.max
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        self.and(other) == self
    }

    /// The counts below and above.
    pub(crate) fn outside(self) -> impl Iterator<Item = Self> {
        let below = self.min.checked_sub(1).map(Self::at_most);
        below.into_iter().chain(self.max.checked_add(1).map(Self::at_least))
    }
}

/// Cloning shares the large ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape<'a> {
    /// `null`, `true` or `false`.
    Word(Kind),
    Number(NumberSet),
    /// Strings from a list that is sorted and not empty.
    Literals(Rc<[&'a str]>),
    Text(TextShape),
    /// The strings of a text but for a list, which is sorted and not empty. Only the shapes that
    /// the root reaches in the end are worth an automaton, so none is made before.
    Except(TextShape, Rc<[&'a str]>),
    Array(Rc<ArrayShape>),
    Object(Rc<ObjectShape<'a>>),
}

impl Shape<'_> {
    pub(super) fn whole(kind: Kind) -> Self {
        match kind {
            Kind::Null | Kind::True | Kind::False => Self::Word(kind),
            Kind::Number => Self::Number(NumberSet::any()),
            Kind::String => Self::Text(TextShape::default()),
            Kind::Array => Self::Array(Rc::default()),
            Kind::Object => Self::Object(Rc::default()),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Word(kind) => *kind,
            Self::Number(_) => Kind::Number,
            Self::Literals(_) | Self::Text(_) | Self::Except(..) => Kind::String,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    /// The schemas of the items or members.
    pub(super) fn children(&self) -> Vec<ExprId> {
        match self {
            Self::Array(array) => {
                let counted = array.counts.iter().map(|count| count.value);
                array.prefix.iter().copied().chain([array.rest]).chain(counted).collect()
            }
            Self::Object(object) => {
                let named = object.members.iter().map(|member| member.value);
                named.chain(object.classes.iter().map(|class| class.value)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The strings of a language whose length lies within bounds. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextShape {
    pub(crate) pattern: Option<Pattern>,
    pub(crate) length: Bounds,
}

impl TextShape {
    /// The texts of `pattern`, of any length.
    pub(crate) fn of(pattern: Pattern) -> Self {
        Self { pattern: Some(pattern), length: Bounds::ANY }
    }
}

impl Default for TextShape {
    fn default() -> Self {
        Self { pattern: None, length: Bounds::ANY }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArrayShape {
    pub(crate) prefix: Vec<ExprId>,
    pub(crate) rest: ExprId,
    pub(crate) length: Bounds,
    pub(crate) counts: Vec<Count>,
    pub(crate) unique: bool,
}

impl Default for ArrayShape {
    fn default() -> Self {
        Self {
            prefix: Vec::new(),
            rest: ExprId::ANY,
            length: Bounds::ANY,
            counts: Vec::new(),
            unique: false,
        }
    }
}

impl ArrayShape {
    pub(crate) fn item(&self, position: usize) -> ExprId {
        self.prefix.get(position).copied().unwrap_or(self.rest)
    }
}

/// How many of the items from position `from` on must fit `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Count {
    pub(crate) from: u32,
    pub(crate) value: ExprId,
    pub(crate) times: Bounds,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectShape<'a> {
    /// Sorted by name.
    pub(crate) members: Vec<Member<'a>>,
    /// Disjoint classes of the keys that `members` does not name. A key in none is forbidden.
    pub(crate) classes: SmallVec<Class, 1>,
    /// Whether the classes are known to leave no key out.
    pub(crate) is_open: bool,
    pub(crate) size: Bounds,
    /// If the first key is present, so is the second. `members` names both.
    pub(crate) implications: Vec<(&'a str, &'a str)>,
    /// Object shapes that must each be broken: by a member that it does not allow, or by the lack
    /// of a key that it needs. `members` names all that they name, and each class lies within one
    /// of theirs or outside all. Sorted.
    pub(crate) duties: Vec<ShapeId>,
    /// The number of `properties` lists that were merged.
    pub(crate) lists: u32,
    /// Where members are listed again after their first listing.
    pub(crate) relisted: Vec<(&'a str, Listing)>,
}

impl Default for ObjectShape<'_> {
    fn default() -> Self {
        let keys = ShapeId::whole(Kind::String);
        Self {
            members: Vec::new(),
            classes: SmallVec::from([Class { keys, value: ExprId::ANY, asked: false }]),
            is_open: true,
            size: Bounds::ANY,
            implications: Vec::new(),
            duties: Vec::new(),
            lists: 0,
            relisted: Vec::new(),
        }
    }
}

impl<'a> ObjectShape<'a> {
    /// Objects with these members, and any others.
    pub(crate) fn with(members: impl IntoIterator<Item = Member<'a>>) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|member| member.name);
        members.dedup_by_key(|member| member.name);
        Self { members, ..Self::default() }
    }

    /// Whether it asks anything of the keys that it does not name.
    pub(crate) fn judges_unnamed(&self) -> bool {
        !matches!(self.classes[..], [Class { keys, value: ExprId::ANY, .. }] if keys.is_whole())
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.members.binary_search_by_key(&name, |member| member.name).ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Member<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: ExprId,
    pub(crate) need: Need,
    pub(crate) listed: Option<Listing>,
    /// Whether the schema speaks of this key, rather than merely not forbidding it.
    pub(crate) asked: bool,
}

impl<'a> Member<'a> {
    pub(crate) fn new(name: &'a str, value: ExprId, need: Need) -> Self {
        Self { name, value, need, listed: None, asked: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Need {
    Optional,
    /// Required by a condition or a negation, which hold no other key back.
    Implied,
    /// Required, and the keys listed after it wait for it.
    Required,
}

impl Need {
    /// Whether the key must come, for either reason.
    #[inline]
    pub(crate) fn is_owed(self) -> bool {
        self != Self::Optional
    }
}

/// A place in one of an object's `properties` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Listing {
    pub(crate) list: u32,
    pub(crate) position: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Class {
    /// A [`Shape::Text`].
    pub(crate) keys: ShapeId,
    pub(crate) value: ExprId,
    /// As [`Member::asked`].
    pub(crate) asked: bool,
}

impl Class {
    /// Whether it plainly holds every key of `other`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.keys == other.keys || self.keys.is_whole()
    }
}
