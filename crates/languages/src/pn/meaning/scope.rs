//! What the names of a model stand for.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use netfold_model::typed::{Expr, LocalId, ModuleId, Type};
use netfold_model::{Budget, Limit, PlaceId, nearest};

use super::Term;
use crate::pn::syntax::tree::Name;
use crate::pn::{Error, Result};

/// How many operators are made between two looks at the budget.
const POLL: usize = 1 << 16;

/// A typed macro.
#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<(LocalId, Type)>,
    pub body: Term,
}

/// The names that one net or subnet declares.
#[derive(Debug, Default)]
pub struct Names {
    pub parent: Option<ModuleId>,
    pub types: HashMap<String, Type>,
    pub functions: HashMap<String, Function>,
    pub places: HashMap<String, PlaceId>,
    pub propositions: HashMap<String, Expr>,
}

#[derive(Debug)]
pub struct Scope {
    pub modules: Vec<Names>,
    /// Names whose declarations were refused. Their uses are not reported again.
    pub broken: HashSet<String>,
    /// The budget, while the model is being read.
    pub budget: Option<Budget>,
    /// Why the reading was given up.
    pub limit: OnceLock<Limit>,
    work: AtomicUsize,
    locals: AtomicU32,
}

/// Picks one kind of name.
pub type Table<T> = fn(&Names) -> &HashMap<String, T>;

impl Default for Scope {
    fn default() -> Self {
        Self {
            modules: vec![Names::default()],
            broken: HashSet::default(),
            budget: None,
            limit: OnceLock::new(),
            work: AtomicUsize::new(0),
            locals: AtomicU32::new(0),
        }
    }
}

impl Scope {
    /// No two binders share a number, so substitution captures nothing.
    pub fn fresh_local(&self) -> LocalId {
        LocalId(self.locals.fetch_add(1, Ordering::Relaxed))
    }

    /// Counts work, and fails from the moment that the budget has ended.
    pub fn spend(&self, work: usize) -> Result<()> {
        let Some(budget) = &self.budget else { return Ok(()) };
        if self.work.fetch_add(work, Ordering::Relaxed) % POLL + work >= POLL
            && let Err(limit) = budget.check()
        {
            self.limit.get_or_init(|| limit);
        }
        if self.limit.get().is_some() { Err(Error::follow_up()) } else { Ok(()) }
    }

    /// A net and those around it, from the inside out.
    fn outwards(&self, module: ModuleId) -> impl Iterator<Item = &Names> {
        std::iter::successors(Some(&self.modules[module.index()]), |names| {
            Some(&self.modules[names.parent?.index()])
        })
    }

    /// The innermost declaration in or around a net.
    pub fn find<T>(&self, module: ModuleId, table: Table<T>, name: &str) -> Option<&T> {
        self.outwards(module).find_map(|names| table(names).get(name))
    }

    /// As [`Self::find`], but a name that only one subnet declares is visible everywhere.
    pub fn find_anywhere<T>(&self, module: ModuleId, table: Table<T>, name: &str) -> Option<&T> {
        self.find(module, table, name).or_else(|| {
            let mut found = self.modules.iter().filter_map(|names| table(names).get(name));
            found.next().filter(|_| found.next().is_none())
        })
    }

    pub fn visible<T: 'static>(&self, module: ModuleId, table: Table<T>) -> impl Iterator<Item = &str> {
        self.outwards(module).flat_map(move |names| table(names).keys().map(String::as_str))
    }

    pub fn find_type(&self, module: ModuleId, name: &str) -> Option<Type> {
        let built_in = || BUILT_IN.iter().map(|make| make()).find(|ty| ty.name() == Some(name));
        let own = self.find(module, |names| &names.types, name).cloned();
        own.or_else(built_in).or_else(|| self.find_anywhere(module, |names| &names.types, name).cloned())
    }

    pub fn ty(&self, module: ModuleId, name: &Name) -> Result<Type> {
        // `pid` is no reserved word, and means a type only where nothing else could stand.
        let pid = || (name.text == "pid" && !self.broken.contains("pid")).then(Type::pid);
        self.find_type(module, &name.text).or_else(pid).ok_or_else(|| {
            let known = self.visible(module, |names| &names.types).chain(["bool", "int", "unsigned", "char"]);
            self.unknown("type", name, known)
        })
    }

    /// The error for a name that means nothing, with the nearest of those that do.
    pub fn unknown<'a>(&self, what: &str, name: &Name, known: impl IntoIterator<Item = &'a str>) -> Error {
        if self.broken.contains(&name.text) {
            return Error::follow_up();
        }
        let mut known: Vec<_> = known.into_iter().collect();
        known.sort_unstable();
        let error = Error::new(name.span, format!("there is no {what} `{}`", name.text));
        match nearest(&name.text, known) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        }
    }
}

const BUILT_IN: [fn() -> Type; 4] = [Type::bool, Type::int, Type::unsigned, Type::char];

pub fn is_built_in(ty: &Type) -> bool {
    BUILT_IN.iter().any(|make| make().is(ty))
}
