//! A marking without the digits of its thread ids.
//!
//! Each relation is a function, or the transitive closure of one, so an id needs one link for each: to its nearest
//! relative that occurs in the marking. A next id has no vertex. Its parent and ancestors go without saying, and its
//! sibling links are kept with its parent.

use netfold_model::typed::{Relation, Value, anonymous};

/// The target of a missing link.
pub const NONE: u32 = u32::MAX;

const PARENT: usize = Relation::Parent as usize;
const ANCESTOR: usize = Relation::Ancestor as usize;
const PREV: usize = Relation::Prev as usize;
const ELDER: usize = Relation::Elder as usize;
/// Added to a sibling link, gives that link of the thread's next id.
const OF_NEXT: usize = 2;

/// The links of one id.
pub type Vertex = [u32; 6];

/// An id without relatives.
pub const LONE: Vertex = [NONE; 6];

/// The kinds of link that a search keeps. The others may hold anything.
pub struct Links(pub Vec<usize>);

impl Links {
    pub fn keeping(relations: &[Relation]) -> Self {
        let own = relations.iter().map(|&relation| relation as usize);
        Self(own.clone().chain(own.filter(|&link| link >= PREV).map(|link| link + OF_NEXT)).collect())
    }

    pub fn form_a_forest(&self) -> bool {
        matches!(self.0[..], [] | [PARENT] | [ANCESTOR])
    }
}

/// Equal tokens on one place. Several entries may be alike, and a count may be zero.
#[derive(Clone, Copy)]
pub struct Token {
    /// The place and the value without its ids.
    pub shape: u32,
    pub count: u64,
    /// Its ids are this range of [`Graph::ids`].
    pub start: u32,
    pub end: u32,
}

/// A vertex that no token mentions has vanished. Parents and ancestors of a forest precede their children.
#[derive(Default)]
pub struct Graph {
    pub vertices: Vec<Vertex>,
    pub tokens: Vec<Token>,
    pub ids: Vec<u32>,
}

impl Graph {
    pub fn clear(&mut self) {
        self.vertices.clear();
        self.tokens.clear();
        self.ids.clear();
    }

    #[inline]
    pub fn ids_of(&self, token: &Token) -> &[u32] {
        &self.ids[token.start as usize..token.end as usize]
    }

    #[inline]
    pub fn add_token(&mut self, shape: u32, count: u64, ids: impl IntoIterator<Item = u32>) {
        let start = self.ids.len() as u32;
        self.ids.extend(ids);
        self.tokens.push(Token { shape, count, start, end: self.ids.len() as u32 });
    }

    /// Appends the vertex of a thread's next child.
    pub fn add_child(&mut self, parent: u32) {
        let child = self.vertices.len() as u32;
        let links = &mut self.vertices[parent as usize];
        let prev = std::mem::replace(&mut links[PREV + OF_NEXT], child);
        let elder = std::mem::replace(&mut links[ELDER + OF_NEXT], child);
        self.vertices.push([parent, parent, prev, elder, NONE, NONE]);
    }

    /// The vertices of real ids, which ascend, given the next ids of the live ones.
    pub fn link_real_ids<'a>(&mut self, ids: &[Value], next_ids: impl Iterator<Item = &'a Value>) {
        let nearest = |relation: Relation, id: &Value| {
            ids.iter().rposition(|other| relation.holds(other, id)).map_or(NONE, |at| at as u32)
        };
        for id in ids {
            let [parent, ancestor, prev, elder] = Relation::ALL.map(|relation| nearest(relation, id));
            self.vertices.push([parent, ancestor, prev, elder, NONE, NONE]);
        }
        for next in next_ids {
            let links = &mut self.vertices[nearest(Relation::Parent, next) as usize];
            links[PREV + OF_NEXT] = nearest(Relation::Prev, next);
            links[ELDER + OF_NEXT] = nearest(Relation::Elder, next);
        }
    }

    /// A link as it is once the vanished vertices are gone.
    #[inline]
    pub fn surviving_link(
        &self,
        from: usize,
        link: usize,
        is_live: bool,
        occurs: impl Fn(u32) -> bool,
    ) -> u32 {
        if link > ELDER && !is_live {
            return NONE;
        }
        let (mut to, onward) = (self.vertices[from][link], if link > ELDER { link - OF_NEXT } else { link });
        while to != NONE && !occurs(to) {
            to = if matches!(onward, ANCESTOR | ELDER) { self.vertices[to as usize][onward] } else { NONE };
        }
        to
    }

    /// Each `a` for which `relation(a, b)` holds.
    #[inline]
    pub fn relatives(&self, relation: Relation, b: u32) -> impl Iterator<Item = u32> {
        let follow =
            move |from: u32| Some(self.vertices[from as usize][relation as usize]).filter(|&to| to != NONE);
        let is_transitive = matches!(relation, Relation::Ancestor | Relation::Elder);
        std::iter::successors(follow(b), move |&at| if is_transitive { follow(at) } else { None })
    }

    /// A vertex as a value on which expressions can be evaluated.
    pub fn value(&self, relations: &[Relation], id: u32) -> Value {
        anonymous(id, relations.iter().flat_map(|&r| self.relatives(r, id).map(move |other| (r, other))))
    }
}
