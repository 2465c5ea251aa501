//! A model of any kind, as the library hands it out.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use netfold_kernel::System;
use netfold_languages::pn::Program;
use netfold_model::typed::TypedNet;
use netfold_model::{Budget, Diagnostic, Directory, Limit, Net, Semantics, Source};

use crate::Error;

/// A place/transition net or a typed net, whatever it was written in.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) kind: Kind,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The names that the properties of a `.pn` model may use.
    pub(crate) program: Option<Arc<Program>>,
    /// The program whose net this is.
    pub(crate) concurrent: Option<Arc<crate::programs::Concurrent>>,
    /// The text of the properties that the file holds beside the net.
    pub(crate) saved: Option<Arc<Source>>,
    /// Whether its file has several pages, of which this is the flat net.
    pub(crate) has_pages: bool,
    /// Raised when a search meets an evaluation error or a rejected marking.
    pub(crate) alarm: Arc<AtomicBool>,
    /// How large the markings of a net with thread ids have become.
    pub(crate) growth: Arc<netfold_kernel::Growth>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Net(Arc<Net>),
    Typed(Arc<TypedNet>),
}

/// Evaluates `$body` with `$net` bound to the model's [`Semantics`], whichever kind it is.
macro_rules! with_semantics {
    ($model:expr, $net:ident => $body:expr) => {
        match &$model.kind {
            $crate::model::Kind::Net(net) => {
                let $net = &**net;
                $body
            }
            $crate::model::Kind::Typed(net) => {
                let $net = &**net;
                $body
            }
        }
    };
}
pub(crate) use with_semantics;

impl From<Net> for Model {
    fn from(net: Net) -> Self {
        Arc::new(net).into()
    }
}

impl From<Arc<Net>> for Model {
    fn from(net: Arc<Net>) -> Self {
        Self::new(Kind::Net(net))
    }
}

impl From<TypedNet> for Model {
    fn from(net: TypedNet) -> Self {
        Self::new(Kind::Typed(Arc::new(net)))
    }
}

impl From<Program> for Model {
    fn from(program: Program) -> Self {
        let model = Self::new(Kind::Typed(program.net.clone()));
        Self { program: Some(Arc::new(program)), ..model }
    }
}

impl Model {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            warnings: Vec::new(),
            program: None,
            concurrent: None,
            saved: None,
            has_pages: false,
            alarm: Arc::default(),
            growth: Arc::default(),
        }
    }

    /// Whether it was written in the `.pn` language, and so can have [findings](crate::Finding).
    pub fn is_pn(&self) -> bool {
        self.program.is_some()
    }

    /// The name that the file gives, which may be empty.
    pub fn name(&self) -> &str {
        with_semantics!(self, net => &net.name)
    }

    /// The number of places.
    pub fn place_count(&self) -> usize {
        with_semantics!(self, net => net.place_count())
    }

    /// The number of transitions.
    pub fn transition_count(&self) -> usize {
        with_semantics!(self, net => net.transition_count())
    }

    /// The net, if it is a place/transition net.
    pub fn as_net(&self) -> Option<&Net> {
        match &self.kind {
            Kind::Net(net) => Some(net),
            Kind::Typed(_) => None,
        }
    }

    /// The program, if this is the net of one.
    pub fn as_program(&self) -> Option<&crate::programs::Concurrent> {
        self.concurrent.as_deref()
    }

    /// The names of the places and transitions, in both directions.
    pub fn directory(&self) -> Directory<'_> {
        with_semantics!(self, net => Directory::new(net))
    }

    /// What the reader had to say about a file that it accepted.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Refuses a model whose time constraints can forbid runs, on behalf of a technique that ignores time.
    pub(crate) fn require_untimed(&self) -> Result<(), Error> {
        let is_restricted = match &self.kind {
            Kind::Net(net) => net.time_restricts_runs(),
            Kind::Typed(net) => net.transitions.iter().any(|transition| transition.timing.restricts_runs()),
        };
        if !is_restricted {
            return Ok(());
        }
        let which =
            self.as_net().and_then(|net| net.unfollowed_time.as_ref()).map(|what| format!(" ({what})"));
        let message = format!(
            "the model's time constraints{} can forbid runs, and this analysis does not follow them",
            which.unwrap_or_default()
        );
        Err(Diagnostic::new(message).help("`--untimed` analyses the net without its time constraints").into())
    }

    /// The packed successor function of the model, which ignores time.
    pub(crate) fn system(&self, budget: &Budget) -> Result<Arc<dyn System>, Limit> {
        match &self.kind {
            Kind::Net(net) => netfold_kernel::net_system(net, budget),
            _ if let Some(system) = self.thread_system(false, budget) => Ok(system),
            Kind::Typed(net) => {
                let options =
                    netfold_kernel::TypedOptions { alarm: self.alarm.clone(), ..Default::default() };
                netfold_kernel::typed_system(net.clone(), options, budget)
            }
        }
    }
}
