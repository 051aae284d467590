//! What the outermost value must be, beside what its schema says.
//!
//! Invariant: the demand is joined to the schema after reading. The text stays as it was sent, so it
//! binds no inner value that refers to the root, and no draft or reading can pass it over.

use smallvec::SmallVec;

use super::Refusal;
use crate::algebra::{Algebra, Expr, ExprId, Kind, ShapeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    Any,
    /// A tool's arguments, which every API takes to be an object.
    Arguments,
}

impl Root {
    pub(crate) fn narrow(self, schema: ExprId, algebra: &mut Algebra) -> ExprId {
        if self == Self::Any {
            return schema;
        }
        let object = algebra.expr(Expr::Shapes(SmallVec::from([ShapeId::whole(Kind::Object)])));
        algebra.and(schema, object)
    }

    /// Rewords the refusal of an empty schema, unless a part inside it is to blame.
    pub(crate) fn explain(self, mut emptiness: Refusal) -> Refusal {
        if self == Self::Arguments && emptiness.place == (0, 0) {
            emptiness.message = "a tool's arguments must be an object, and no object satisfies \
                this schema; wrap any other value in a property"
                .into();
        }
        emptiness
    }
}
