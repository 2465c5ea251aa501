//! From declarations to a typed net.

use foldhash::HashMap;
use netfold_model::typed::{
    Assertion, Evaluator, Expr, InstanceSet, Judgement, Module, ModuleId, Multiset, Node, Place, Span, Type,
    TypedNet, Value,
};
use netfold_model::{Budget, PlaceId, Semantics, Strength, Tokens, TransitionId};

use super::draft::Draft;
use super::scope::{Function, Names, Scope};
use super::{Elaborator, Term};
use crate::pn::syntax::tree::{Clause, Declaration, FunctionTree, Name, PlaceTree, Tree, TypeForm};
use crate::pn::{Error, MAX_ERRORS, Options, Result};

/// Fills in a net that has only its sources so far.
pub fn elaborate(
    declarations: &[Declaration],
    options: &Options,
    budget: Option<&Budget>,
    net: &mut TypedNet,
) -> (Scope, Vec<Error>) {
    let mut builder = Builder {
        scope: Scope::default(),
        net,
        overrides: HashMap::default(),
        drafts: Vec::new(),
        draft_names: HashMap::default(),
        sets: Vec::new(),
        is_control: Vec::new(),
        last_class: u32::MAX,
        errors: Vec::new(),
    };
    builder.scope.budget = budget.cloned();
    for (name, value) in &options.defines {
        let Some(value) = *value else { continue };
        let constant =
            Expr::constant(if value < 0 { Type::int() } else { Type::unsigned() }, Value::Int(value));
        builder.overrides.insert(name, constant.clone());
        builder.scope.modules[0]
            .functions
            .insert(name.clone(), Function { parameters: Vec::new(), body: Term::One(constant) });
    }
    builder.declarations(declarations, ModuleId(0));
    if builder.scope.limit.get().is_none() {
        builder.finish();
    }
    builder.scope.budget = None;
    (builder.scope, builder.errors)
}

struct Builder<'a> {
    scope: Scope,
    net: &'a mut TypedNet,
    /// The constants from the command line that the model has not defined yet.
    overrides: HashMap<&'a str, Expr>,
    drafts: Vec<Draft>,
    /// By net, whether it is a callee, and name.
    draft_names: HashMap<(ModuleId, bool, String), usize>,
    /// The reserved word that declares each set of instances.
    sets: Vec<&'static str>,
    /// For each place, whether it is a control place.
    is_control: Vec<bool>,
    /// The priority classes of `!` count down from the top.
    last_class: u32,
    errors: Vec<Error>,
}

impl Builder<'_> {
    fn elaborator(&self, module: ModuleId) -> Elaborator<'_> {
        Elaborator::new(&self.scope, self.net, module)
    }

    fn names(&mut self, module: ModuleId) -> &mut Names {
        &mut self.scope.modules[module.index()]
    }

    fn declarations(&mut self, declarations: &[Declaration], module: ModuleId) {
        for declaration in declarations {
            if self.errors.len() >= MAX_ERRORS || self.scope.limit.get().is_some() {
                return;
            }
            let Err(error) = self.declaration(declaration, module) else { continue };
            if let Declaration::Type(_, name)
            | Declaration::Function(FunctionTree { name, .. })
            | Declaration::Place(PlaceTree { name, .. })
            | Declaration::Proposition(name, _) = declaration
            {
                self.scope.broken.insert(name.text.clone());
            }
            self.report(error);
        }
    }

    fn report(&mut self, error: Error) {
        if !error.is_follow_up() {
            self.errors.push(error);
        }
    }

    fn declaration(&mut self, declaration: &Declaration, module: ModuleId) -> Result<()> {
        match declaration {
            Declaration::Type(tree, name) => {
                let ty = self.elaborator(module).ty(tree)?;
                let ty = if matches!(tree.form, TypeForm::Named(_)) { ty } else { ty.named(&name.text) };
                define(&mut self.names(module).types, "type", name, ty)?;
            }
            Declaration::Function(tree) => self.function(tree, module)?,
            Declaration::Place(tree) => self.place(tree, module)?,
            Declaration::Transition { is_callee, name, clauses } => {
                self.transition(name, *is_callee, clauses, module)
            }
            Declaration::Reject(tree) => {
                let test = self.elaborator(module).test(tree)?;
                self.net.rejects.push(Assertion { test, module });
            }
            Declaration::Deadlock(tree) => {
                let test = self.elaborator(module).test(tree)?;
                self.net.deadlocks.push(Assertion { test, module });
            }
            Declaration::Proposition(name, tree) => {
                let test = self.elaborator(module).test(tree)?;
                define(&mut self.names(module).propositions, "proposition", name, test.clone())?;
                self.net.propositions.push((name.text.clone(), test));
            }
            Declaration::Sets(word, tree) => self.shared_sets(word, tree, module)?,
            Declaration::Subnet(name, declarations) => {
                let name = name.as_ref().map(|name| name.text.clone()).unwrap_or_default();
                self.net.subnets.push(Module { name, parent: module });
                self.scope.modules.push(Names { parent: Some(module), ..Names::default() });
                self.declarations(declarations, ModuleId::new(self.net.subnets.len()));
            }
        }
        Ok(())
    }

    /// A constant from the command line takes the place of the model's own, in the type that the model gives.
    fn function(&mut self, tree: &FunctionTree, module: ModuleId) -> Result<()> {
        let (name, mut function) = (&tree.name, self.elaborator(module).function(tree)?);
        if tree.parameters.is_empty()
            && module == ModuleId(0)
            && let Some(value) = self.overrides.remove(&*name.text)
        {
            let ty = self.scope.ty(module, &tree.ty)?;
            let value = self.elaborator(module).convert(value.at(name.span), &ty);
            function.body =
                Term::One(value.map_err(|error| error.help("the value comes from the option `-D`"))?);
            self.names(module).functions.remove(&name.text);
        }
        define(&mut self.names(module).functions, "function", name, function)
    }

    fn place(&mut self, tree: &PlaceTree, module: ModuleId) -> Result<()> {
        let mut elaborator = self.elaborator(module);
        let ty = elaborator.ty(&tree.ty)?;
        elaborator.may_name_main = tree.is_control;
        let allowed = tree
            .capacity
            .iter()
            .try_fold(Type::unsigned(), |ty, constraint| elaborator.constrain(&ty, constraint))?;
        let initial = tree
            .initial
            .as_ref()
            .map(|initial| Ok::<_, Error>((elaborator.marking(initial, &ty)?, initial.span)));
        let mut place = Place::new(tree.name.text.as_str(), ty, Multiset::default());
        (place.module, place.span, place.is_constant) = (module, tree.name.span, tree.is_constant);
        if !allowed.is(&Type::unsigned()) {
            place.capacity = allowed
                .ranges()
                .iter()
                .map(|(low, high)| (low.int() as Tokens, high.int() as Tokens))
                .collect();
        }
        let (id, mut span) = (PlaceId::new(self.net.places.len()), place.span);
        if let Some((tokens, written)) = initial.transpose()? {
            let is_redundant = !Node::Bag(&tokens).places().is_empty();
            let marking = if is_redundant { self.net.initial() } else { Vec::new() };
            place.initial = Evaluator::new(&[], &marking).tokens(&tokens)?;
            (place.invariant, span) = (is_redundant.then_some(tokens), written);
        }
        if !place.allows(place.initial.total()) {
            let message = format!(
                "the capacity of `{}` does not allow its initial {} tokens",
                place.name.id,
                place.initial.total()
            );
            return Err(Error::new(span, message));
        }
        if tree.is_control {
            super::threads::check_control(&place)?;
        }
        define(&mut self.names(module).places, "place", &tree.name, id)?;
        self.is_control.push(tree.is_control);
        self.net.places.push(place);
        Ok(())
    }

    /// A second block with the same name adds to the first.
    fn transition(&mut self, name: &Name, is_callee: bool, clauses: &[Clause], module: ModuleId) {
        let at = *self.draft_names.entry((module, is_callee, name.text.clone())).or_insert_with(|| {
            self.drafts.push(Draft::new(name, module, is_callee));
            self.drafts.len() - 1
        });
        for clause in clauses {
            let result = match clause {
                Clause::Call(callee) => self.call(at, callee, module),
                Clause::Priority(None) => {
                    self.drafts[at].transition.priority = self.last_class;
                    self.last_class -= 1;
                    Ok(())
                }
                Clause::Sets(word, tree) => self.conditions(at, tree, module, false).map(|conditions| {
                    conditions.into_iter().for_each(|condition| self.join_new_set(at, word, condition));
                }),
                _ => {
                    Elaborator::new(&self.scope, self.net, module).within(&mut self.drafts[at]).clause(clause)
                }
            };
            if let Err(error) = result {
                self.drafts[at].is_broken = true;
                self.report(error);
            }
        }
    }

    fn join_new_set(&mut self, draft: usize, word: &'static str, condition: Expr) {
        self.drafts[draft].sets.push((self.sets.len(), condition));
        self.sets.push(word);
    }

    fn conditions(
        &mut self,
        draft: usize,
        tree: &Tree,
        module: ModuleId,
        may_qualify: bool,
    ) -> Result<Vec<Expr>> {
        let mut conditions = Vec::new();
        let mut elaborator = Elaborator::new(&self.scope, self.net, module).within(&mut self.drafts[draft]);
        elaborator.sets(tree, may_qualify, &mut conditions).map(|()| conditions)
    }

    /// A fairness declaration outside a transition, which is read once for each transition that it names.
    fn shared_sets(&mut self, word: &'static str, tree: &Tree, module: ModuleId) -> Result<()> {
        let (mut stranger, mut for_others) = (Draft::default(), Vec::new());
        stranger.is_callee = true;
        self.elaborator(module).within(&mut stranger).sets(tree, true, &mut for_others)?;
        let is_own = |draft: &Draft| draft.transition.module == module && !draft.is_callee;
        let mut named = Vec::new();
        for name in &stranger.mentioned {
            let known = self
                .drafts
                .iter()
                .filter(|draft| is_own(draft))
                .map(|draft| draft.transition.name.id.as_str());
            let found = self.draft_names.get(&(module, false, name.text.clone()));
            named.push(*found.ok_or_else(|| self.scope.unknown("transition", name, known))?);
        }
        let first = self.sets.len();
        self.sets.resize(first + for_others.len(), word);
        for at in 0..self.drafts.len() {
            if !is_own(&self.drafts[at]) || self.drafts[at].is_broken {
                continue;
            }
            let conditions = if named.contains(&at) {
                self.conditions(at, tree, module, true)?
            } else {
                for_others.clone()
            };
            self.drafts[at].sets.extend((first..).zip(conditions).filter(|set| set.1 != Expr::truth(false)));
        }
        Ok(())
    }

    /// Calling a callee of the same net copies it. Calling one of the parent net synchronises on it.
    fn call(&mut self, caller: usize, name: &Name, module: ModuleId) -> Result<()> {
        let find = |module| self.draft_names.get(&(module, true, name.text.clone())).copied();
        if let Some(callee) = find(module).filter(|&callee| callee != caller) {
            let mut callee = self.drafts[callee].clone();
            let before = self.drafts[caller].sets.len();
            callee.labels.clear();
            self.drafts[caller].fuse(&callee, name.span)?;
            for (set, condition) in self.drafts[caller].sets.split_off(before) {
                self.join_new_set(caller, self.sets[set], condition);
            }
            return self.check_size(caller, name.span);
        }
        let Some(label) = self.scope.modules[module.index()].parent.and_then(find) else {
            let known = self
                .drafts
                .iter()
                .filter(|draft| draft.is_callee)
                .map(|draft| draft.transition.name.id.as_str());
            let error = self.scope.unknown("callee", name, known.filter(|known| *known != name.text));
            let help = format!("declare it first, in this net or its parent, as `trans :{}`", name.text);
            return Err(if error.help.is_none() { error.help(help) } else { error });
        };
        if let Some(rival) = self
            .drafts
            .iter()
            .find(|draft| draft.transition.module == module && draft.labels.contains(&label))
        {
            let message = format!(
                "`{}` of this subnet already synchronises on `{}`",
                rival.transition.name.id, name.text
            );
            return Err(Error::new(name.span, message));
        }
        let interface = self.drafts[label].interface();
        self.drafts[caller].labels.push(label);
        self.drafts[caller].fuse(&interface, name.span)
    }

    /// Callees that call others twice could double a transition again and again.
    fn check_size(&mut self, draft: usize, span: Span) -> Result<()> {
        const MAX_PARTS: usize = 100_000;
        let Draft { transition: t, sets, .. } = &self.drafts[draft];
        let arcs = t.inputs.len() + t.outputs.len() + t.reads.len() + t.inhibitors.len() + t.resets.len();
        if arcs + t.gates.len() + sets.len() <= MAX_PARTS {
            return Ok(());
        }
        self.drafts[draft] = Draft::default();
        Err(Error::new(span, format!("this transition has more than {MAX_PARTS} arcs and gates")))
    }

    /// The transition in which subnets synchronise on a callee, if any does.
    fn synchronisation(&self, label: usize, members: &[Vec<usize>]) -> Result<Option<Draft>> {
        let mut fused = self.drafts[label].clone();
        for &member in &members[label] {
            let draft = &self.drafts[member];
            let part =
                if draft.is_callee { self.synchronisation(member, members)? } else { Some(draft.clone()) };
            let Some(part) = part else { continue };
            fused.fuse(&part, part.transition.span)?;
            fused.transition.participants.push(part.transition.module);
            fused.transition.participants.extend(part.transition.participants);
        }
        fused.transition.name.id.insert(0, ':');
        Ok((!fused.transition.participants.is_empty()).then_some(fused))
    }

    fn finish(&mut self) {
        let mut members = vec![Vec::new(); self.drafts.len()];
        for (at, draft) in self.drafts.iter().enumerate() {
            draft.labels.iter().for_each(|&label| members[label].push(at));
        }
        // Priorities follow this order: net by net, its own transitions and then its synchronisations backwards.
        let mut order: Vec<_> =
            (0..self.drafts.len()).filter(|&at| self.drafts[at].labels.is_empty()).collect();
        order.sort_by_key(|&at| {
            let draft = &self.drafts[at];
            (draft.transition.module, if draft.is_callee { usize::MAX - at } else { at })
        });
        let mut sets = vec![InstanceSet { members: Vec::new() }; self.sets.len()];
        for at in order {
            let draft = match self.drafts[at].is_callee {
                true => self.synchronisation(at, &members),
                false => Ok(Some(std::mem::take(&mut self.drafts[at]))),
            };
            let result = draft.and_then(|draft| {
                let Some(mut draft) = draft.filter(|draft| !draft.is_broken) else { return Ok(()) };
                draft.finish(&self.net.places)?;
                let id = TransitionId::new(self.net.transitions.len());
                draft.sets.into_iter().for_each(|(set, condition)| sets[set].members.push((id, condition)));
                self.net.transitions.push(draft.transition);
                Ok(())
            });
            result.unwrap_or_else(|error| self.report(error));
        }
        for (word, set) in self.sets.iter().zip(sets).filter(|(_, set)| !set.members.is_empty()) {
            match *word {
                "weakly_fair" => self.net.fairness.push((Strength::Weak, set)),
                "strongly_fair" => self.net.fairness.push((Strength::Strong, set)),
                _ => self.net.enabledness.push(set),
            }
        }
        let TypedNet { places, transitions, subnets, .. } = self.net;
        make_unique(places.iter_mut().map(|place| (&mut place.name, place.module)).collect(), subnets);
        make_unique(transitions.iter_mut().map(|t| (&mut t.name, t.module)).collect(), subnets);
        if self.errors.is_empty() {
            self.errors = super::threads::admit(self.net, std::mem::take(&mut self.is_control));
        }
        match Judgement::of(&self.net.rejects, &self.net.initial()) {
            Judgement::Passes => {}
            Judgement::Holds { span, .. } => {
                self.report(Error::new(span, "this formula rejects the initial marking"))
            }
            Judgement::Error(error) => self.report(error.into()),
        }
    }
}

fn define<T>(table: &mut HashMap<String, T>, what: &str, name: &Name, meaning: T) -> Result<()> {
    if table.contains_key(&name.text) {
        return Err(Error::declared_twice(what, name));
    }
    table.insert(name.text.clone(), meaning);
    Ok(())
}

/// Puts the subnet's name, or else its number, before a name that several nets use.
fn make_unique(nodes: Vec<(&mut netfold_model::Name, ModuleId)>, subnets: &[Module]) {
    let mut uses: HashMap<String, usize> = HashMap::default();
    nodes.iter().for_each(|(name, _)| *uses.entry(name.id.clone()).or_default() += 1);
    for (name, module) in nodes {
        if module == ModuleId(0) || uses[&name.id] == 1 {
            continue;
        }
        let subnet = &subnets[module.index() - 1].name;
        let mut id = format!("{subnet}.{}", name.id);
        while subnet.is_empty() && id.starts_with('.') || uses.contains_key(&id) {
            id = format!("{}{id}", module.0);
        }
        uses.insert(id.clone(), 1);
        *name = netfold_model::Name::labelled(id, &name.id);
    }
}
