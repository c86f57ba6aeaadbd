"""Lowers Rust calls. The wrappers and combinators of the standard library become plain values and branches."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.frontends.rust.macros import MacroLowering
from auditor.frontends.rust.paths import is_variant
from auditor.ir.builder import find_variable
from auditor.ir.nodes import Call, Concatenation, Constant, Mapping, Node, Sequence

# Methods whose result is their receiver. Their arguments only describe an error.
_TRANSPARENT_METHODS = frozenset({
    "unwrap", "expect", "ok", "ok_or", "ok_or_else", "map_err", "inspect_err", "context", "with_context", "wrap_err",
    "unwrap_or_default", "clone", "cloned", "copied", "into", "try_into", "to_owned", "to_string", "to_vec",
    "into_owned", "as_ref", "as_mut", "as_deref", "as_slice", "borrow", "borrow_mut", "iter", "iter_mut", "into_iter",
    "collect", "transpose", "boxed",
})  # fmt: skip
_WRAPPERS = frozenset({
    "Some", "Ok", "Box::new", "Box::pin", "Arc::new", "Arc::clone", "Arc::from", "Rc::new", "Rc::clone", "String::from",
    "Cow::Borrowed", "Cow::Owned", "Path::new", "PathBuf::from", "OsString::from", "Vec::from", "HashSet::from",
})  # fmt: skip
# Other code can replace the value inside these.
_CELLS = frozenset({"Mutex::new", "RwLock::new", "RefCell::new", "Cell::new"})
_LAZY_CELLS = frozenset({"LazyLock::new", "LazyCell::new", "Lazy::new"})
_EMPTY_CONTAINERS: dict[str, type[Sequence | Mapping]] = {
    "Vec::new": Sequence, "Vec::with_capacity": Sequence, "VecDeque::new": Sequence, "HashSet::new": Sequence,
    "HashMap::new": Mapping, "BTreeMap::new": Mapping,
}  # fmt: skip
_NULL_TESTS = {"is_some": True, "is_ok": True, "is_none": False, "is_err": False}
_FALLBACKS = ("unwrap_or", "unwrap_or_else", "or", "or_else")
# The value of each combinator for `None` or `Err`.
_COMBINATORS = {
    "map": None,
    "and_then": None,
    "filter": None,
    "is_some_and": False,
    "is_ok_and": False,
    "is_none_or": True,
}
# After one of these, `map` and `filter` are those of an iterator.
_ITERATOR_SOURCES = frozenset({
    "iter", "iter_mut", "into_iter", "values", "keys", "into_values", "drain", "lines", "chars", "bytes", "split",
    "split_whitespace", "enumerate", "zip", "chain", "rev", "filter_map", "flat_map",
})  # fmt: skip


class CallLowering(MacroLowering):
    # Whether a successful result of the function can be `None`, which must not read as an error.
    returns_optional = False

    def assign_target(self, target: Syntax | None, value: Node) -> None:
        if target is None:
            return
        children = get_children(target)
        if target.type == "identifier" and (variable := find_variable(self.scope, self.get_identifier(target))):
            self.assign(target, variable, value)
        elif target.type == "field_expression":
            self.add_store(target, self.lower(children[0]), self.get_identifier(children[-1]), value)
        elif target.type == "index_expression":
            self.add_store(target, self.lower(children[0]), self.lower(children[-1]), value)
        elif target.type in ("unary_expression", "parenthesized_expression"):
            self.assign_target(children[0], value)
        else:
            self.add_store(target, self.lower(target), self.create_unknown(target), value)

    @handles("call_expression")
    def lower_call(self, syntax: Syntax) -> Node:
        function = syntax.child_by_field_name("function")
        if function is not None and function.type == "generic_function":
            function = get_first_child(function)
        written = [
            item for item in get_children(syntax.child_by_field_name("arguments")) if item.type != "attribute_item"
        ]
        if function is not None and function.type == "field_expression":
            lowered = self._lower_standard_method(syntax, function, written)
        else:
            lowered = self._lower_standard_function(syntax, function, written)
        if lowered is not None:
            return lowered
        call = self.create_call(syntax, self.lower_callee(function), list(map(self.lower, written)))
        for argument in written:
            self._write_through_reference(argument, call)
        return call

    def _write_through_reference(self, argument: Syntax, call: Call) -> None:
        """`call` may replace the literal value of a variable that it borrows mutably."""
        target = argument.child_by_field_name("value") if self.data.startswith(b"&mut ", argument.start_byte) else None
        variable = find_variable(self.scope, self.get_text(target)) if target and target.type == "identifier" else None
        if target and variable and any(type(node.value) is Constant for node in variable.definitions):
            self.assign(target, variable, self.add_output_argument(target, call))

    def _lower_standard_function(self, syntax: Syntax, function: Syntax | None, written: list[Syntax]) -> Node | None:
        names = self.list_names(function)
        name = "::".join(names[-2:])
        if name in _EMPTY_CONTAINERS:
            return self.create(_EMPTY_CONTAINERS[name], syntax, [])
        if name == "String::new":
            return self.create_string_buffer(syntax)
        if not written:
            return None
        if name in _CELLS or (name == "Ok" and self.returns_optional):
            return self.create_operation(syntax, "either", [self.lower(written[0]), self.create_unknown(syntax)])
        if name in _WRAPPERS:
            return self.lower(written[0])
        if name in _LAZY_CELLS:
            return self._apply(written[0], [])
        if name == "Err":
            self.create_operation(syntax, "raise", [self.lower(written[0])])
            return self.create_constant(syntax, None)
        if not is_variant(names):
            return None
        enum = self.create_path(self.list_segments(function)[:-1])
        payload = self.combine(syntax, "either", list(map(self.lower, written)))
        return self.create_call(syntax, enum, [self.create_entry(syntax, names[-1], payload)])

    def _lower_standard_method(self, syntax: Syntax, method: Syntax, written: list[Syntax]) -> Node | None:
        receiver, name = method.child_by_field_name("value"), self.get_text(get_children(method)[-1])
        if name in _TRANSPARENT_METHODS and (not written or name != "context" or written[0].type != "identifier"):
            value = self.lower(receiver)
            for argument in written:
                with self.enter_loop():
                    self.create_operation(argument, "raise", [self._apply_if_closure(argument)])
            return value
        if name in _NULL_TESTS and not written:
            return self.create_null_test(syntax, self.lower(receiver), is_set=_NULL_TESTS[name])
        if name in _FALLBACKS and len(written) == 1:
            lower_fallback = partial(self._apply, written[0], []) if "else" in name else partial(self.lower, written[0])
            return self.create_short_circuit(syntax, "??", self.lower(receiver), lower_fallback)
        if name == "push_str" and written and receiver is not None and receiver.type == "identifier":
            self.assign_target(
                receiver, self.create(Concatenation, syntax, [self.lower(receiver), self.lower(written[0])])
            )
            return self.create_unknown(syntax)
        if name in ("then", "then_some") and len(written) == 1 and not self._is_iterator(receiver):
            lower_value = partial(self._apply_if_closure, written[0])
            return self.create_conditional(
                syntax, self.lower(receiver), lower_value, partial(self.create_constant, syntax, None)
            )
        if name in ("map_or", "map_or_else") and len(written) == 2:
            return self._lower_combinator(syntax, receiver, written[1], partial(self._apply_if_closure, written[0]))
        if name in _COMBINATORS and len(written) == 1 and not self._is_iterator(receiver):
            lower_default = partial(self.create_constant, syntax, _COMBINATORS[name])
            return self._lower_combinator(syntax, receiver, written[0], lower_default, is_filter=name == "filter")
        return None

    def _lower_combinator(
        self,
        syntax: Syntax,
        receiver: Syntax | None,
        function: Syntax,
        lower_default: Callable[[], Node],
        *,
        is_filter: bool = False,
    ) -> Node:
        create_value = self.hold_value(syntax, self.lower(receiver))
        test, lower_result = (
            self.create_null_test(syntax, create_value(syntax), is_set=True),
            partial(self._apply, function, [create_value(function)]),
        )
        if is_filter:
            test = self.create_short_circuit(syntax, "and", test, lower_result)
        return self.create_conditional(
            syntax, test, partial(create_value, syntax) if is_filter else lower_result, lower_default
        )

    def _is_iterator(self, syntax: Syntax | None) -> bool:
        for name in self.list_chain_names(syntax):
            if name in _ITERATOR_SOURCES or name in ("next", "find", "last", "find_map", "collect"):
                return name in _ITERATOR_SOURCES
        return False

    def list_chain_names(self, syntax: Syntax | None) -> list[str]:
        """Return the called names of the chain `syntax`, last first."""
        names: list[str] = []
        while syntax is not None and syntax.type in ("call_expression", "field_expression", "generic_function"):
            names += [self.get_text(get_children(syntax)[-1])] if syntax.type == "field_expression" else []
            syntax = get_first_child(syntax)
        return names + self.list_names(syntax)[-1:]

    def _apply_if_closure(self, syntax: Syntax) -> Node:
        return self._apply(syntax, []) if syntax.type == "closure_expression" else self.lower(syntax)

    def _apply(self, function: Syntax, arguments: list[Node]) -> Node:
        """Lower a call of `function`. A closure is inlined, unless it may return early."""
        names = self.list_names(function)
        if arguments and names and ("::".join(names[-2:]) in _WRAPPERS or names[-1] in _TRANSPARENT_METHODS):
            return arguments[0]
        text = self.data[function.start_byte : function.end_byte]
        if function.type != "closure_expression" or b"return" in text or b"bail!" in text or b")?" in text:
            return self.create_call(function, self.lower_callee(function), arguments)
        with self.enter_scope():
            for index, parameter in enumerate(get_children(function.child_by_field_name("parameters"))):
                value = arguments[index] if index < len(arguments) else self.create_unknown(parameter)
                self.bind_pattern(parameter.child_by_field_name("pattern") or parameter, value)
            return self.lower_field(function, "body")
