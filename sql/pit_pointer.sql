-- A key that is deleted or not yet there points at the ghost row.
  case when not s{n}.deleted then p.{hk} else {unknown} end,
  case when not s{n}.deleted then s{n}.ldts else {ghost} end,
  case when not s{n}.deleted then s{n}.seq else 0 end,
