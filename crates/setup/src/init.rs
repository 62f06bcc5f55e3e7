//! `init`: setting up a project in one go, as a plan that is shown before it is carried out.

mod choose;
mod step;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
pub use step::Step;
use tsuiki_agent::for_setup::{ProjectRecord, Stray, Whereabouts};
use tsuiki_agent::{Audited, Tool, When, audit};
use tsuiki_git::Repo;
use tsuiki_host::{Code, Edits, Error, Home, Result, Target, Titles, real_path};

use crate::git::{GitSetup, refuse_if_jj_tracks, refuse_to_track, setup_git};
use crate::program::Program;
use crate::tools::{Installed, ToolSetup, installed, setup_tool};

/// What the user asked of `init`.
#[derive(Debug, Clone)]
pub struct Init {
    /// A folder of the project.
    pub folder: Utf8PathBuf,
    /// The `tsuiki` program that the hooks run, or that is copied for them if it is in a cache.
    pub program: Utf8PathBuf,
    /// The report file, in place of the one that would be found.
    pub file: Option<Utf8PathBuf>,
    /// The agent tools, in place of those that would be found.
    pub tools: Vec<Tool>,
    /// Who may edit the file. With `None` that is people, unless agents may already.
    pub edits: Option<Edits>,
    /// How many reports a new conversation is given. With `None`, as many as now.
    pub brief: Option<u32>,
    /// Has git track the report file. Otherwise git ignores a file that `init` creates.
    pub share: bool,
    /// Whether to mask secrets in the file. With `None` it keeps its setting.
    pub mask_secrets: Option<bool>,
    /// When a request is an entry's title. With `None` the file keeps its setting.
    pub titles: Option<Titles>,
    /// Undoes it instead.
    pub remove: bool,
}

/// What `init` would do, or has done.
#[derive(Debug, Serialize)]
pub struct Plan {
    /// The project's top folder.
    pub project: Utf8PathBuf,
    /// Where its reports go. A removal has none.
    pub file: Option<Utf8PathBuf>,
    /// The session that leads there. One home serves many projects, so each has its own.
    pub session: Option<String>,
    /// The agent tools whose hooks report there.
    pub tools: Vec<Tool>,
    /// The changes, in order. There are none if all is in place.
    pub steps: Vec<Step>,
    /// Whether they were made.
    pub applied: bool,
    /// The instructions that still tell agents to write the file, once the plan is applied.
    pub audit: Option<Audited>,
    /// What a person should know.
    pub warnings: Vec<String>,
    /// What is left to do.
    pub hints: Vec<String>,
    #[serde(skip)]
    program: Program,
    #[serde(skip)]
    brief: Option<u32>,
}

impl Plan {
    /// Works out what `request` takes. It changes nothing, and creates no home.
    pub fn new(home: &Home, request: &Init) -> Result<Self> {
        let stray = match Whereabouts::of(home, &request.folder) {
            Whereabouts::Stray(stray) if !request.remove => Some(stray),
            _ => None,
        };
        let project = choose::project(&request.folder, stray.as_ref())?;
        let stray = stray.filter(|stray| stray.folder == project);
        let mut plan = Self {
            project,
            file: None,
            session: None,
            tools: Vec::new(),
            steps: Vec::new(),
            applied: false,
            audit: None,
            warnings: Vec::new(),
            hints: Vec::new(),
            program: Program::new(home, &request.program),
            brief: request.brief,
        };
        let targets = home.targets()?;
        let record = ProjectRecord::load(home, &plan.project);
        let mut hooked = Vec::new();
        for &tool in Tool::ALL {
            hooked.extend(installed(&plan.hooks_request(tool))?);
        }
        if request.remove {
            plan.add_removal(&targets, &hooked, &record);
            return Ok(plan);
        }

        let moved = stray.as_ref().filter(|stray| stray.was_moved());
        let moved_file = moved.map(|stray| plan.add_move(stray));
        let named = request.file.as_deref().map(real_path).transpose()?;
        let file = match named.or(moved_file.clone()).or_else(|| stray.as_ref()?.file()) {
            Some(file) => file,
            None => choose::file(home, &plan.project, &targets, &hooked, &record)?,
        };
        // Until the move is followed, the allowlist has the file under its old path.
        let listed_as = match moved {
            Some(stray) if moved_file.as_ref() == Some(&file) => &stray.origins_file,
            _ => &file,
        };
        let listed = targets.iter().find(|target| *target.path == **listed_as);
        let session = choose::session(&plan.project, listed_as, &targets, &hooked);
        let repo = Repo::containing(&file).ok().filter(|repo| repo.top() == plan.project);
        let is_in_git = plan.add_ignoring(repo.as_ref(), &file, listed, request.share)?;
        // Refused now, since a step that fails later would leave the project half set up.
        match repo.as_ref().and_then(|repo| Some((repo, repo.name_of(&file)?))) {
            Some((repo, name)) if is_in_git => refuse_to_track(repo, &name)?,
            None if file.starts_with(&plan.project) => refuse_if_jj_tracks(&file)?,
            _ => {}
        }
        plan.add_file(home, &file, &session, listed, &targets)?;
        plan.add_edits(&file, request.edits, listed);
        plan.add_settings(request, &file, listed);
        if plan.program.needs_copying() {
            plan.steps.push(Step::CopyProgram { path: plan.program.path().to_owned() });
        }
        if is_in_git {
            plan.add_git(home)?;
        }
        if let Some(repo) = repo.filter(|_| request.share) {
            plan.add_sharing(&repo, &file, listed);
        }
        let tools = choose::tools(&plan.project, &request.tools, &hooked);
        if tools.is_empty() {
            let warning = "no agent tool was found, so no hooks file reports; \
                           name yours, as in `tsuiki init --tool claude`";
            plan.warnings.push(warning.into());
        }
        for &tool in &tools {
            plan.add_hooks(home, tool, &session, hooked.iter().find(|it| it.tool == tool))?;
        }
        let reports = home.reports_waiting_for(&plan.project);
        if reports > 0 {
            plan.steps.push(Step::FileWaiting { reports });
        }
        (plan.file, plan.session, plan.tools) = (Some(file), Some(session), tools);
        Ok(plan)
    }

    /// Carries out the steps, and audits the project. If one fails, a new plan has those that are
    /// left.
    pub fn apply(mut self, home: &Home) -> Result<Self> {
        let mut record = ProjectRecord::load(home, &self.project);
        for step in self.steps.clone() {
            step.apply(home, &mut self, &mut record)?;
            self.save(home, &mut record)?;
        }
        self.save(home, &mut record)?;
        if self.file.is_some() {
            let mut audited = audit(home, &self.project)?;
            self.warnings.append(&mut audited.warnings);
            self.audit = Some(audited);
        }
        self.applied = true;
        Ok(self)
    }

    fn save(&self, home: &Home, record: &mut ProjectRecord) -> Result<()> {
        record.folder = self.file.is_some().then(|| self.project.clone());
        record.file.clone_from(&self.file);
        record.session.clone_from(&self.session);
        record.save(home, &self.project)
    }

    /// Plans to follow a moved project. Returns its file, which keeps its settings and its session.
    fn add_move(&mut self, stray: &Stray) -> Utf8PathBuf {
        self.steps.push(Step::FollowMove { from: stray.origin.clone() });
        stray.file().unwrap_or_else(|| stray.origins_file.clone())
    }

    fn add_settings(&mut self, request: &Init, file: &Utf8Path, listed: Option<&Target>) {
        let masks = listed.is_none_or(|target| target.mask_secrets);
        let mask_secrets = request.mask_secrets.filter(|it| *it != masks);
        let titles = listed.and_then(|target| target.titles).unwrap_or(Titles::Auto);
        let titles = request.titles.filter(|it| *it != titles);
        if mask_secrets.is_some() || titles.is_some() {
            self.steps.push(Step::Configure { path: file.to_owned(), mask_secrets, titles });
        }
    }

    fn add_file(
        &mut self,
        home: &Home,
        file: &Utf8Path,
        session: &str,
        listed: Option<&Target>,
        targets: &[Target],
    ) -> Result<()> {
        let (path, session) = (file.to_owned(), session.to_owned());
        match listed {
            Some(target) if target.sessions.contains(&session) => {}
            Some(_) => self.steps.push(Step::AddSession { path, session }),
            None => {
                // The first config would end the built-in default, on which other work may rely.
                if let [only] = targets
                    && only.default
                    && only.path.starts_with(home.path())
                {
                    self.steps.push(Step::KeepDefault { path: only.path.to_path_buf() });
                }
                let (format, time_zone) = choose::format_and_zone(file);
                let (is_new, encoding) = (!file.exists(), choose::encoding(file)?);
                self.steps.push(Step::Allow { path, is_new, session, encoding, format, time_zone });
            }
        }
        Ok(())
    }

    fn add_edits(&mut self, file: &Utf8Path, wanted: Option<Edits>, listed: Option<&Target>) {
        let present = listed.map_or(Edits::None, |it| it.edits);
        let edits =
            wanted.unwrap_or(if present == Edits::All { Edits::All } else { Edits::People });
        if edits != present {
            self.steps.push(Step::SetEdits { path: file.to_owned(), edits });
        }
    }

    /// Whether the plan changes settings of the file that git's attributes and the tools' deny
    /// rules repeat.
    fn changes_settings(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Allow { .. } | Step::SetEdits { .. }))
    }

    /// Has git ignore a file that is to be created, before it exists. Returns whether the file is
    /// one that git can commit, or will be.
    fn add_ignoring(
        &mut self,
        repo: Option<&Repo>,
        file: &Utf8Path,
        listed: Option<&Target>,
        share: bool,
    ) -> Result<bool> {
        let Some((repo, name)) = repo.and_then(|repo| Some((repo, repo.name_of(file)?))) else {
            // In a work tree, the file is that of the first one to be set up.
            if share && !listed.is_some_and(|target| target.git) {
                let message =
                    format!("{file} is not in this git work tree, so it cannot be shared");
                let hint = "run this in the work tree that has the file, or leave --share out";
                return Err(Error::new(Code::RequestInvalid, message, hint));
            }
            return Ok(false);
        };
        if share || listed.is_some_and(|target| target.git) || is_tracked(repo, &name) {
            return Ok(true);
        }
        if listed.is_none() && !file.exists() {
            self.steps.push(Step::Ignore { path: file.to_owned() });
            return Ok(false);
        }
        Ok(!repo.ignores(&name))
    }

    fn add_sharing(&mut self, repo: &Repo, file: &Utf8Path, listed: Option<&Target>) {
        let Some(name) = repo.name_of(file).filter(|name| !is_tracked(repo, name)) else { return };
        self.steps.push(Step::Share { path: file.to_owned() });
        if listed.is_some() && repo.ignores(&name) && file.metadata().is_ok_and(|it| it.len() > 0) {
            self.warnings.push(format!(
                "the entries that {file} already has are titled with your requests; \
                 read them before you commit it"
            ));
        }
    }

    fn add_git(&mut self, home: &Home) -> Result<()> {
        let is_needed = match setup_git(home, &self.git_request().dry_run(true)) {
            Ok(dry) => self.changes_settings() || !dry.changes.is_empty(),
            Err(error) if error.code == Code::NoDestination => true,
            Err(error) => return Err(error),
        };
        if is_needed {
            self.steps.push(Step::SetUpGit);
        }
        Ok(())
    }

    fn add_hooks(
        &mut self,
        home: &Home,
        tool: Tool,
        session: &str,
        present: Option<&Installed>,
    ) -> Result<()> {
        let former = present.and_then(|hooks| hooks.session.as_deref());
        let is_ours = former == Some(session);
        // This also finds broken settings, before anything is changed.
        let is_stale = match setup_tool(home, &self.hooks_request(tool).dry_run(true)) {
            Ok(dry) => dry.changed || self.changes_settings(),
            // The hooks came with the clone, and this home has yet to learn their session.
            Err(error) if error.code == Code::UnknownSession => true,
            Err(error) => return Err(error),
        };
        if is_stale || !is_ours {
            // Whoever changed `--when` since the first `init` meant it.
            let when = (!is_ours).then_some(When::Work);
            self.steps.push(Step::SetUpHooks { tool, when });
        }
        let shared = present.filter(|hooks| hooks.is_shared);
        if let (Some(hooks), Some(former)) = (shared, former.filter(|_| !is_ours)) {
            self.warnings.push(format!(
                "the hooks in {} change from session {former} to {session}; \
                 git shares that file, so a commit changes them for every clone",
                hooks.path
            ));
        }
        if let Ok(Some(own)) = installed(&ToolSetup::new(tool, self.program.path().to_owned())) {
            self.warnings.push(format!(
                "the hooks in {} run here too, and may file a report elsewhere; {} takes them out",
                own.path,
                home.command(&["setup", tool.as_str(), "--user", "--remove"])
            ));
        }
        Ok(())
    }

    fn add_removal(&mut self, targets: &[Target], hooked: &[Installed], record: &ProjectRecord) {
        self.steps.extend(hooked.iter().map(|hooks| Step::RemoveHooks { tool: hooks.tool }));
        // Before the files go, since they say which attributes to take out.
        if record.set_up_git && Repo::containing(&self.project).is_ok() {
            self.steps.push(Step::RemoveGit);
        }
        for target in targets {
            let path = target.path.to_path_buf();
            let is_ours = record.allowed.contains(&path);
            if is_ours && target.sessions.len() <= 1 && !target.default {
                self.steps.push(Step::Disallow { path });
            } else if is_ours {
                self.hints.push(format!("{path} stays allowed, since others report to it"));
            } else if path.starts_with(&self.project) {
                self.hints.push(format!("{path} stays allowed, since `init` did not add it"));
            }
        }
    }

    fn hooks_request(&self, tool: Tool) -> ToolSetup {
        let mut request =
            ToolSetup::new(tool, self.program.path().to_owned()).project(&self.project);
        request.brief = self.brief;
        request
    }

    fn git_request(&self) -> GitSetup {
        GitSetup::new(&self.project, self.program.path())
    }
}

fn is_tracked(repo: &Repo, name: &str) -> bool {
    repo.tracks(name).unwrap_or(false)
}
