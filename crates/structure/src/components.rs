//! Strongly connected components, by Pearce's variant of Tarjan's search ("A space-efficient algorithm for
//! finding strongly connected components", 2016), without recursion.
//!
//! One number for each node serves as its index, its low link and at last its component. Components are counted
//! down from the top of the range, so a finished node never lowers a link and needs no flag.

use netfold_model::{Budget, Limit};

const NODES_PER_POLL: u32 = 1 << 14;

/// The components of a graph, numbered so that no edge leads to a higher number.
#[derive(Clone, Debug)]
pub struct Components {
    of: Vec<u32>,
    members: Vec<u32>,
    starts: Vec<u32>,
}

impl Components {
    /// The components of the graph on `0..node_count` in which each node has edges to its `targets`.
    pub fn new<I: Iterator<Item = u32>>(
        node_count: usize,
        targets: impl Fn(u32) -> I,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        const UNSEEN: u32 = 0;
        budget.admit(8 * node_count)?;
        let (mut link, mut members, mut starts) =
            (vec![UNSEEN; node_count], Vec::with_capacity(node_count), vec![0]);
        let (mut path, mut waiting) = (Vec::new(), Vec::new());
        let mut visits = 0u32;
        for root in 0..node_count as u32 {
            let mut entering = (link[root as usize] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    if visits.is_multiple_of(NODES_PER_POLL) {
                        budget.check()?;
                    }
                    visits += 1;
                    // Indexes are reused once their nodes are finished, and so stay below the components' numbers.
                    let index = visits - members.len() as u32;
                    link[node as usize] = index;
                    path.push((node, index, targets(node)));
                }
                let Some((node, index, edges)) = path.last_mut() else { break };
                let (node, index, mut low) = (*node, *index, link[*node as usize]);
                entering = edges.find(|&target| {
                    let theirs = link[target as usize];
                    if theirs != UNSEEN {
                        low = low.min(theirs);
                    }
                    theirs == UNSEEN
                });
                link[node as usize] = low;
                if entering.is_some() {
                    continue;
                }
                path.pop();
                waiting.push(node);
                if low == index {
                    let component = !(starts.len() as u32 - 1);
                    while let Some(member) = waiting.pop_if(|member| link[*member as usize] >= index) {
                        link[member as usize] = component;
                        members.push(member);
                    }
                    starts.push(members.len() as u32);
                } else if let Some(&(parent, ..)) = path.last() {
                    link[parent as usize] = link[parent as usize].min(low);
                }
            }
        }
        link.iter_mut().for_each(|component| *component = !*component);
        Ok(Self { of: link, members, starts })
    }

    /// The number of components.
    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// The component of a node.
    #[inline]
    pub fn of(&self, node: u32) -> u32 {
        self.of[node as usize]
    }

    /// The nodes of a component.
    #[inline]
    pub fn members(&self, component: u32) -> &[u32] {
        &self.members[self.starts[component as usize] as usize..self.starts[component as usize + 1] as usize]
    }

    /// The components that no edge leaves, ascending.
    pub fn bottoms<I: Iterator<Item = u32>>(&self, targets: impl Fn(u32) -> I) -> Vec<u32> {
        let is_closed = |&component: &u32| {
            self.members(component)
                .iter()
                .all(|&node| targets(node).all(|target| self.of(target) == component))
        };
        (0..self.count()).filter(|component| *component == 0 || is_closed(component)).collect()
    }
}
